/* Finds the live blocks of pools by a range of addresses. A pool's blocks are seldom freed one by
 * one: they end when their memory is freed or handed out again. All need the heap lock. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_POOL_BLOCKS_H
#define FINEGRIND_COLLECTOR_MEMORY_POOL_BLOCKS_H

#include "collector/memory/live_blocks.h"

extern uint64_t pool_blocks_live;

/* For each that is put among the live blocks, or taken from them. */
void pool_blocks_note(uint64_t address, bool is_live);

/* The key of one that starts in the range, or 0. Moves `start` past what has none. */
uint64_t pool_blocks_next(const struct live_blocks *blocks, uint64_t *start, uint64_t end);

#endif
