/* The records that perf events write, and what each means to the samples. */
#ifndef FINEGRIND_SAMPLER_PERF_RECORDS_H
#define FINEGRIND_SAMPLER_PERF_RECORDS_H

#include "sampler/samples.h"

#include <linux/perf_event.h>

/* The layout that the functions below expect, together with `sample_id_all`. */
#define PERF_RECORD_FIELDS                                                                         \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN |                 \
     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct perf_reader {
    struct samples *samples;
    pid_t process;
    uint64_t events_per_sample; /* 0 for the clock */
    bool has_periods;           /* samples also have PERF_SAMPLE_PERIOD, which then says that */
    bool saw_exec;
    /* A thread that starts while we attach can both inherit an event and get one of its own. The
     * first event to report it on a processor is the one that counts. */
    struct map event_of_thread;
    size_t processor_count;
};

/* Where the time stamp lies within a record. */
size_t perf_record_time_offset(struct perf_event_header header);

void perf_record_read(struct perf_reader *reader, const struct perf_event_header *record,
                      size_t processor);

#endif
