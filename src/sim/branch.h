/* Cachegrind's branch predictors. Zeroed memory is their initial state. */
#ifndef FINEGRIND_SIM_BRANCH_H
#define FINEGRIND_SIM_BRANCH_H

#include <stdbool.h>
#include <stdint.h>

enum {
    BRANCH_HISTORIES = 128,
    BRANCH_ADDRESSES = 128,
    BRANCH_TARGETS = 512,
    BRANCH_SUREST = 3
};

struct branch_predictor {
    uint64_t history;                                     /* the newest outcome is bit 0 */
    uint8_t counters[BRANCH_ADDRESSES][BRANCH_HISTORIES]; /* 0 to 3; 2 and 3 predict "taken" */
    uint64_t targets[BRANCH_TARGETS];
};

/* Each learns from one branch, and returns whether it was mispredicted. */
static inline bool branch_conditional(struct branch_predictor *predictor, uint64_t address,
                                      bool taken)
{
    uint8_t *counter = &predictor->counters[address % BRANCH_ADDRESSES][predictor->history];
    uint8_t before = *counter;
    *counter = (uint8_t)(before + (taken & (before < BRANCH_SUREST)) - (!taken & (before > 0)));
    predictor->history = (predictor->history << 1 | taken) % BRANCH_HISTORIES;
    return (before >= 2) != taken;
}

static inline bool branch_indirect(struct branch_predictor *predictor, uint64_t address,
                                   uint64_t target)
{
    uint64_t *last = &predictor->targets[address % BRANCH_TARGETS];
    bool missed = *last != target;
    *last = target;
    return missed;
}

#endif
