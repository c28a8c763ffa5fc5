/* While a program has one thread, generated code only notes the plain calls of allocators and their
 * returns, and heap_follow_log takes them in batches. With more threads their order would be lost,
 * so the log is then closed, and each goes to heap.h at once. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_HEAP_LOG_H
#define FINEGRIND_COLLECTOR_MEMORY_HEAP_LOG_H

#include "collector/track.h"

enum {
    HEAP_LOG_ARGUMENTS = 2,
    HEAP_LOG_RECORDS = 256,
    /* In the upper half of a node's slot, whose lower half is then the `caller` of its records. */
    HEAP_LOG_READY = 1
};

struct heap_record {
    uint64_t values[HEAP_LOG_ARGUMENTS]; /* the first arguments, or the result */
    uint64_t stack_pointer;              /* as it is after the return */
    /* The origin of an allocation, the arc of a free, or 0 if the call does not count. For a
     * return, the low half of the address. */
    uint32_t caller;
    uint8_t allocator; /* 0 for a return */
    uint8_t has_room;  /* constant; generated code must not write a record without */
};

struct heap_log {
    struct track *writer; /* whose heap_cursor is in this log, or NULL */
    struct heap_record records[HEAP_LOG_RECORDS + 1];
};

extern struct heap_log heap_log;

/* The track must be the only one that is live. */
void heap_log_open(struct track *track);

/* For a new track. The log must be empty. */
void heap_log_close(struct track *track);

#endif
