/* What the readers share while one call of load.h runs. */
#ifndef FINEGRIND_FORMATS_LOADER_H
#define FINEGRIND_FORMATS_LOADER_H

#include "formats/callees.h"
#include "formats/input.h"
#include "formats/load.h"

enum {
    LOAD_EVENT_LIMIT = 256,
    LOAD_LINE_LIMIT_MIB = 64,
    LOAD_LINE_LIMIT = LOAD_LINE_LIMIT_MIB << 20
};

/* Files hold what was counted or what was sampled, and one that `merge` wrote can hold both. */
enum measure {
    MEASURE_COUNTED,
    MEASURE_SAMPLED,
    MEASURE_KINDS
};

/* What the files so far have in common. */
struct mixture {
    uint32_t files, with_cost, with_calls;
    uint32_t files_by_measure[MEASURE_KINDS];
    uint32_t files_by_event[LOAD_EVENT_LIMIT][MEASURE_KINDS];
    enum measure calls_hold;       /* what the counts of the call rows are at present */
    VECTOR(uint64_t) other_counts; /* by call row */
};

struct loader {
    struct profile *profile;
    const struct load_options *options;
    struct error *error;
    /* For each event, the sum of absolute values so far. While it fits, so does every sum. */
    cost_value cost_magnitudes[LOAD_EVENT_LIMIT], stack_magnitudes[LOAD_EVENT_LIMIT],
        split_magnitudes[LOAD_EVENT_LIMIT], access_magnitudes[LOAD_EVENT_LIMIT];

    bool has_summed;                        /* part 0 holds several parts */
    bool lacks_stacks;                      /* some part has costs but no whole stack tree */
    bool has_calls, has_costs, has_samples; /* of the file being read */
    bool records_event[LOAD_EVENT_LIMIT];   /* likewise */
    bool samples_event[LOAD_EVENT_LIMIT];   /* likewise, where not all of its events are sampled */
    doubted_callees callees;
    struct mixture mixture;
};

/* Adds a part, or sums it into part 0 under `sum_parts`. Returns the index for its rows. */
uint32_t loader_add_part(struct loader *loader, struct profile_part part);

/* mixture.c. Says what will be added to the counts of call rows. Calls and samples are summed
 * apart, until all files are known. */
void mixture_count_calls_as(struct loader *loader, enum measure measure);

/* Takes note of the file that was just read. */
void mixture_add_file(struct loader *loader);

/* Settles what the sum of the files is, and warns of what does not add up. */
void mixture_finish(struct loader *loader);

/* Interns a text as an event's name, without the characters that would end one. */
uint32_t loader_event_name(struct loader *loader, const char *text);

/* Gives the column for an event of a file whose costs, stacks and splits each have that magnitude.
 */
bool loader_add_event(struct loader *loader, const char *file, struct profile_event event,
                      cost_value magnitude, uint32_t *column);

/* Each sets the error for a file, and returns false. */
bool loader_fail_by_overflow(struct loader *loader, const char *file);
bool loader_fail_by_events(struct loader *loader, const char *file);

bool callgrind_read(struct loader *loader, struct input *input);

bool gmon_detect(const struct input *input);
bool gmon_read(struct loader *loader, struct input *input);

#endif
