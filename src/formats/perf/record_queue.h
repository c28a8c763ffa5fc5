/* Puts records in the order of their times. perf writes each processor's in turn, but a sample
 * makes sense only after the mappings that came before it, whichever processor reported those. */
#ifndef FINEGRIND_FORMATS_PERF_RECORD_QUEUE_H
#define FINEGRIND_FORMATS_PERF_RECORD_QUEUE_H

#include "base/vector.h"

#include <linux/perf_event.h>
#include <stdint.h>

typedef void record_taker(void *context, const struct perf_event_header *record, uint32_t event);

/* Set the first two fields, and zero the rest. */
struct record_queue {
    record_taker *take;
    void *context;
    VECTOR(struct queued_record) records;
    size_t bytes;
};

/* Copies the record. Past a limit of memory, the older half of the queue is passed on. */
void record_queue_add(struct record_queue *queue, uint64_t time,
                      const struct perf_event_header *record, uint32_t event);

/* Passes on the records up to a time. */
void record_queue_flush(struct record_queue *queue, uint64_t time);

/* Passes on all that are left. */
void record_queue_finish(struct record_queue *queue);

#endif
