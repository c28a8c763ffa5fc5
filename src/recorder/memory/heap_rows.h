/* Turns the counters of origins into cost on their call paths, as if those had been harvested. */
#ifndef FINEGRIND_RECORDER_MEMORY_HEAP_ROWS_H
#define FINEGRIND_RECORDER_MEMORY_HEAP_ROWS_H

#include "protocol/memory.h"
#include "recorder/tree_stacks.h"

static inline uint32_t heap_rows_origin_count(const struct session *session)
{
    uint32_t count = recording_memory_of(session->shared)->origin_count;
    return count < RECORDING_ORIGIN_LIMIT ? count : RECORDING_ORIGIN_LIMIT - 1;
}

/* Sets the heap's columns of an origin's row, and returns whether any is not 0. The peak and what
 * is left are given only at the end of the run, so that its parts add up. */
bool heap_rows_read(const struct session *session, uint32_t origin, bool is_end, uint64_t *row);

/* Adds the counts of these origins. */
void heap_rows_add(struct conversion *conversion, struct counts *counts, struct tree_stacks *stacks,
                   const uint32_t *origins, size_t count, bool is_end);

/* Adds to a run's last profile the live bytes over time, and what went wrong. */
void heap_rows_conclude(const struct session *session, struct profile *profile);

#endif
