/* What the records of running perf events mean to the samples. */
#ifndef FINEGRIND_SAMPLER_PERF_READER_H
#define FINEGRIND_SAMPLER_PERF_READER_H

#include "sampler/samples.h"
#include "stacks/perf_records.h"

struct perf_reader {
    struct samples *samples;
    struct perf_event_attr attributes;
    bool is_clock, saw_exec;
    /* A thread that starts while we attach can both inherit an event and get one of its own. The
     * first event to report it on a processor is the one that counts. */
    struct map event_of_thread;
    size_t processor_count;
};

void perf_reader_take(struct perf_reader *reader, const struct perf_event_header *record,
                      size_t processor);

#endif
