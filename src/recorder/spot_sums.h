/* Rows of counts by spot, for one node or path at a time. Nothing is hashed, and clearing costs
 * only what was added. A zeroed one is empty, and needs its `columns`. */
#ifndef FINEGRIND_RECORDER_SPOT_SUMS_H
#define FINEGRIND_RECORDER_SPOT_SUMS_H

#include "base/vector.h"

#include <stdint.h>

/* A *spot* is a place within a function, as finely as paths tell them apart. It is 0, or one of
 * these with a value. Only the first and the last can have sums. */
#define SPOT_INLINED (1ULL << 62)   /* its chain in inlined_totals.h, then a frame of the profile */
#define SPOT_SITE (2ULL << 62)      /* an ELF address, whose frame `symbolize` may yet find */
#define SPOT_GENERATED (3ULL << 62) /* an index in spots.generated */
#define SPOT_KIND SPOT_GENERATED

/* 0 unless the spot is an inlined frame. */
static inline uint32_t spot_chain(uint64_t spot)
{
    return (spot & SPOT_KIND) == SPOT_INLINED ? (uint32_t)((spot & ~SPOT_KIND) >> 32) : 0;
}

struct spot_sums {
    size_t columns;
    VECTOR(uint64_t) spots;  /* in the order of their rows */
    VECTOR(uint64_t) values; /* those past the last row are 0 */
    VECTOR(uint32_t) rows;   /* plus one, by spot_sums_key */
};

static inline size_t spot_sums_key(uint64_t spot)
{
    return (size_t)(uint32_t)spot * 2 + (spot >> 63);
}

static inline uint64_t *spot_sums_at(const struct spot_sums *sums, size_t row)
{
    return sums->values.items + row * sums->columns;
}

/* NULL if the spot has no row. */
static inline uint64_t *spot_sums_find(const struct spot_sums *sums, uint64_t spot)
{
    size_t key = spot_sums_key(spot);
    return key < sums->rows.count && sums->rows.items[key]
               ? spot_sums_at(sums, sums->rows.items[key] - 1)
               : NULL;
}

/* Finds or adds the spot's row, which is valid until the next is added. */
static inline uint64_t *spot_sums_row(struct spot_sums *sums, uint64_t spot)
{
    size_t key = spot_sums_key(spot), count = sums->spots.count;
    VECTOR_LENGTHEN(&sums->rows, key + 1);
    VECTOR_LENGTHEN(&sums->values, (count + 1) * sums->columns);
    VECTOR_RESERVE(&sums->spots, 1);
    /* Whether a spot is new cannot be predicted, so nothing branches on it. */
    uint32_t known = sums->rows.items[key], row = known ? known : (uint32_t)count + 1;
    sums->spots.items[count] = spot;
    sums->spots.count = count + !known;
    sums->rows.items[key] = row;
    return spot_sums_at(sums, row - 1);
}

static inline void spot_sums_clear(struct spot_sums *sums)
{
    for (size_t i = 0; i < sums->spots.count; i++) {
        sums->rows.items[spot_sums_key(sums->spots.items[i])] = 0;
        uint64_t *row = spot_sums_at(sums, i);
        row[0] = 0;
        if (sums->columns > 1)
            memset(row, 0, sums->columns * sizeof *row);
    }
    sums->spots.count = 0;
}

static inline void spot_sums_free(struct spot_sums *sums)
{
    VECTOR_FREE(&sums->spots);
    VECTOR_FREE(&sums->values);
    VECTOR_FREE(&sums->rows);
}

#endif
