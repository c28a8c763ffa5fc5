/* What the readers share while one call of load.h runs. */
#ifndef FINEGRIND_FORMATS_LOADER_H
#define FINEGRIND_FORMATS_LOADER_H

#include "formats/input.h"
#include "formats/load.h"

enum {
    LOAD_EVENT_LIMIT = 256,
    LOAD_LINE_LIMIT_MIB = 64,
    LOAD_LINE_LIMIT = LOAD_LINE_LIMIT_MIB << 20
};

struct loader {
    struct profile *profile;
    const struct load_options *options;
    struct error *error;
    /* For each event, the sum of absolute values so far. While it fits, so does every sum. */
    cost_value cost_magnitudes[LOAD_EVENT_LIMIT], stack_magnitudes[LOAD_EVENT_LIMIT],
        split_magnitudes[LOAD_EVENT_LIMIT];

    bool has_summed;                        /* part 0 holds several parts */
    bool lacks_stacks;                      /* some part has costs but no whole stack tree */
    bool has_calls, has_costs, has_samples; /* of the file being read */
    bool records_event[LOAD_EVENT_LIMIT];   /* likewise */
};

/* Adds a part, or sums it into part 0 under `sum_parts`. Returns the index for its rows. */
uint32_t loader_add_part(struct loader *loader, struct profile_part part);

bool callgrind_read(struct loader *loader, struct input *input);

bool gmon_detect(const struct input *input);
bool gmon_read(struct loader *loader, struct input *input);

#endif
