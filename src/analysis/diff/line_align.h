/* Aligns two ascending runs of line numbers, keeping their order.
 *
 * The alignment has the greatest sum of likenesses, less 1 for each place at which the distance
 * between partners changes, as it does at an insertion or a deletion. Long runs are searched only
 * near the diagonal, so time is linear in them. */
#ifndef FINEGRIND_ANALYSIS_DIFF_LINE_ALIGN_H
#define FINEGRIND_ANALYSIS_DIFF_LINE_ALIGN_H

#include "analysis/diff/pairing.h"

struct line_runs {
    const uint32_t *lines[SIDE_COUNT];
    size_t count[SIDE_COUNT];
    int64_t usual_shift; /* new line minus old line; it wins a tie */
    /* Takes positions in the runs. Lines whose likeness is 0 are never partners. */
    double (*likeness)(const void *context, size_t old, size_t new);
    const void *context;
};

/* Returns for each old position the new one, or PROFILE_NONE; to be freed. */
uint32_t *line_align(const struct line_runs *runs);

#endif
