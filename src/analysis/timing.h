/* Measured time beside counts, in a profile that sums a recorded and a sampled run.
 *
 * The two disagree about a function where its self time is not what its count leads one to expect,
 * by more than the samples' margin, by 2% of all time, and by a notable factor. */
#ifndef FINEGRIND_ANALYSIS_TIMING_H
#define FINEGRIND_ANALYSIS_TIMING_H

#include "analysis/diff/pairing.h"

struct timing {
    const struct analysis *analysis;
    uint32_t count_event, time_event;
};

/* Takes the first counted and the first sampled one of `events`, or else of the profile. Returns
 * false if the profile lacks either kind. */
bool timing_open(struct timing *timing, const struct analysis *analysis, const uint32_t *events,
                 size_t event_count);

/* A function, or a pair of them in a comparison. */
struct disagreement {
    uint32_t subject;
    double excess; /* its time less the expected time; never 0 */
};

typedef VECTOR(struct disagreement) disagreements; /* the largest first */

/* A function is expected to have the share of the time that it has of the count. */
double timing_excess(const struct timing *timing, uint32_t function); /* 0 if they agree */
disagreements timing_list(const struct timing *timing);

/* A function's time is expected to grow as its count did. */
double timing_change_excess(const struct timing timings[SIDE_COUNT], struct function_pair pair);
disagreements timing_list_changes(const struct timing timings[SIDE_COUNT],
                                  const struct pairing *pairing);

#endif
