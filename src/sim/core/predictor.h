/* Predicts conditional and indirect branches in the manner of TAGE: tagged tables are looked up
 * with ever longer histories of taken branches, and the longest that is sure of itself decides.
 * Both kinds predict a 16-bit *value*: the direction, or a hash of the target. Freestanding. */
#ifndef FINEGRIND_SIM_CORE_PREDICTOR_H
#define FINEGRIND_SIM_CORE_PREDICTOR_H

#include "sim/core/model.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    PREDICTOR_TABLES = 4,
    PREDICTOR_BRANCH_BITS = 15,
    PREDICTOR_RECENT_SHIFT = 4,
    PREDICTOR_MEMO_BITS = 13,
    PREDICTOR_MEMO_TAG_SHIFT = 19,
};

struct predictor_entry {
    uint16_t value;
    /* Below a tag, the confidence. An entry for a branch alone has its *doubt* for a tag: how many
     * more times it must be right, before the tables are no longer asked. */
    uint16_t state;
};

struct predictor_tables {
    struct predictor_entry *entries; /* the tables take turns */
    unsigned shift;                  /* leaves a hash as long as one table's index */
};

struct predictor {
    /* Each branch moves the first by PREDICTOR_RECENT_SHIFT bits, and the second by one. */
    uint64_t recent, distant;
    uint64_t masks[PREDICTOR_TABLES]; /* the first half are for `recent` */
    struct predictor_tables directions, targets;
    struct predictor_entry branches[1 << PREDICTOR_BRANCH_BITS];
    /* To save time, what the tables were sure of after these recent branches is predicted again
     * without them. A memo is a tag plus the value. */
    uint32_t memos[1 << PREDICTOR_MEMO_BITS];
};

enum {
    PREDICTOR_CONFIDENCE_BITS = 2,
    PREDICTOR_SUREST = (1 << PREDICTOR_CONFIDENCE_BITS) - 1,
};

/* The predictor and the memory must be zeroed. */
size_t predictor_bytes(const struct core_model *model);
void predictor_init(struct predictor *predictor, const struct core_model *model, void *memory);

/* Of a branch's own entry. */
static inline uint32_t predictor_index(uint32_t key)
{
    return key >> (31 - PREDICTOR_BRANCH_BITS);
}

/* Learns from a branch, and returns whether it was mispredicted. */
bool predictor_misses(struct predictor *predictor, const struct predictor_tables *tables,
                      uint32_t key, uint16_t value);

/* Notes the end of a path. */
static inline void predictor_follow(struct predictor *predictor, uint64_t signature)
{
    predictor->recent = (predictor->recent << PREDICTOR_RECENT_SHIFT) + signature;
    predictor->distant = (predictor->distant << 1) + signature;
}

#endif
