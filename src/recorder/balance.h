/* The counts of implied exits, which follow from those of the others (protocol/layout.h).
 *
 * They hold once a thread has left its block. One that was stopped or killed within may have joined
 * a block and not left it, so that an implied exit comes out below zero. That is a *loose end*. It
 * is taken for 0, and the difference is owed by the node's next counts. */
#ifndef FINEGRIND_RECORDER_BALANCE_H
#define FINEGRIND_RECORDER_BALANCE_H

#include "recorder/session.h"

/* Makes counts whole. They are by the places in a function's list, and an implied exit's is
 * whatever is to be added to it. */
void balance_complete(const struct function_layout *layout, uint64_t *counts, size_t count);

/* The same for the few counts of one node. A zeroed one is empty. */
struct balance {
    VECTOR(uint64_t) counts;
    VECTOR(uint64_t) waiting; /* a bit for each of those */
    size_t words;             /* of the bits, that may not be 0 */
};

/* Before the first is added. */
void balance_begin(struct balance *balance, const struct function_layout *layout);

static inline void balance_add(struct balance *balance, uint32_t exit, uint64_t count)
{
    balance->counts.items[exit] += count;
    balance->waiting.items[exit / 64] |= 1ULL << exit % 64;
    balance->words = exit / 64 < balance->words ? balance->words : exit / 64 + 1;
}

struct balance_count {
    uint32_t exit;  /* 0 when the balance is empty again */
    uint64_t count; /* what has to be added to make its count 0 */
};

/* Takes exits out, newest first, up to the next loose end. */
struct balance_count balance_next_loose(struct balance *balance,
                                        const struct function_layout *layout);

void balance_free(struct balance *balance);

#endif
