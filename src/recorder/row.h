/* Rows of counts, with one for each event. */
#ifndef FINEGRIND_RECORDER_ROW_H
#define FINEGRIND_RECORDER_ROW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline void row_add(uint64_t *sums, const uint64_t *row, size_t events)
{
    for (size_t event = 0; event < events; event++)
        sums[event] += row[event];
}

/* Adds a row to the sums, and leaves it at 0. */
static inline void row_move(uint64_t *row, uint64_t *sums, size_t events)
{
    for (size_t event = 0; event < events; event++) {
        sums[event] += row[event];
        row[event] = 0;
    }
}

static inline bool row_has_any(const uint64_t *row, size_t events)
{
    uint64_t any = 0;
    for (size_t event = 0; event < events; event++)
        any |= row[event];
    return any;
}

#endif
