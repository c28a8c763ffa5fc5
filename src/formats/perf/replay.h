/* Plays a recording's records to the stacks, as the sampler does with those of running events. */
#ifndef FINEGRIND_FORMATS_PERF_REPLAY_H
#define FINEGRIND_FORMATS_PERF_REPLAY_H

#include "formats/perf/recorded_kernel.h"
#include "formats/perf/recording.h"
#include "stacks/stacks.h"

struct event_sums {
    int64_t samples, count;
};

struct replay {
    struct recording recording;
    struct stacks stacks;
    struct recorded_kernel kernel;
    VECTOR(struct event_sums) sums; /* for the first events; the others have no samples */
    struct map counter_of_id;
    VECTOR(uint64_t) counters; /* their last values, for samples that read a group of them */
    size_t first_processes;    /* those that were there before the first sample */
    int64_t damaged_records;
    bool has_chains, lacks_unwinder;
};

/* The replay must not move afterwards. */
void replay_init(struct replay *replay, struct stacks_options options);
void replay_free(struct replay *replay);

/* Takes the next record of the kernel's, in the order of time. The context is the replay. */
void replay_take(void *context, const struct perf_event_header *record, uint32_t event);

#endif
