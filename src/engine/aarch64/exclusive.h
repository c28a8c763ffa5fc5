/* Load-exclusive and store-exclusive. Any access between the two may make the store fail for ever,
 * and so may a way of over 128 bytes. So a plain sequence from one to the other runs as a *unit*,
 * with nothing of ours inside.
 *
 * Otherwise the load notes its address and value in the cpu, and the store is a compare-and-swap.
 * That misses a change which was undone meanwhile, but never fails without cause, so serial threads
 * always use it and count the same in every run. A branch out of a unit leaves the same note. */
#ifndef FINEGRIND_ENGINE_AARCH64_EXCLUSIVE_H
#define FINEGRIND_ENGINE_AARCH64_EXCLUSIVE_H

#include "engine/aarch64/rewrite.h"

enum {
    EXCLUSIVE_LONGEST_UNIT = 16
};

/* The instructions in the unit that starts with the first of these words, or 0. */
unsigned exclusive_unit_length(const uint32_t *words, size_t available);

/* The unit's instructions are then rewritten as any others, and the loan ended. */
void exclusive_begin_unit(struct rewriter *rewriter, const uint32_t *words, unsigned length);

/* What a branch out of the unit must run first. `load` is the unit's first word. */
void exclusive_emit_way_out(struct emitter *e, const struct loan *loan, uint32_t load);

/* Emits a load, store or `clrex` outside any unit, and returns false for other instructions. A
 * store goes back to `start` to try again, where a signal can take the thread out. */
bool exclusive_emit_alone(struct rewriter *rewriter, uint32_t word, const uint8_t *start);

#endif
