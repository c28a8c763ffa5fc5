#include "formats/perf/record_queue.h"

#include "base/memory.h"
#include "symbols/address_table.h"

#include <string.h>

enum {
    LARGEST_QUEUE_BYTES = 256 << 20,
    BYTES_BESIDE_RECORD = 64
};

struct queued_record {
    _Alignas(uint64_t) uint64_t time;
    struct perf_event_header *record;
    uint32_t event;
};

static void pass_on(struct record_queue *queue, size_t count)
{
    struct queued_record *records = queue->records.items;
    for (size_t i = 0; i < count; i++) {
        queue->take(queue->context, records[i].record, records[i].event);
        queue->bytes -= records[i].record->size + BYTES_BESIDE_RECORD;
        free(records[i].record);
    }
    queue->records.count -= count;
    if (count > 0)
        memmove(records, records + count, queue->records.count * sizeof *records);
}

void record_queue_add(struct record_queue *queue, uint64_t time,
                      const struct perf_event_header *record, uint32_t event)
{
    void *copy = memcpy(memory_resize(NULL, record->size, 1), record, record->size);
    VECTOR_PUSH(&queue->records, (struct queued_record){time, copy, event});
    queue->bytes += record->size + BYTES_BESIDE_RECORD;
    if (queue->bytes > LARGEST_QUEUE_BYTES) {
        ADDRESS_TABLE_SORT(&queue->records);
        pass_on(queue, queue->records.count / 2);
    }
}

void record_queue_flush(struct record_queue *queue, uint64_t time)
{
    ADDRESS_TABLE_SORT(&queue->records);
    pass_on(queue, ADDRESS_TABLE_RANK(&queue->records, time));
}

void record_queue_finish(struct record_queue *queue)
{
    record_queue_flush(queue, UINT64_MAX);
    VECTOR_FREE(&queue->records);
}
