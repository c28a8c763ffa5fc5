/* Live blocks so large that a note for each of their pages would cost more than the program spends
 * on them. A zeroed list is empty. The caller locks. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_HUGE_BLOCKS_H
#define FINEGRIND_COLLECTOR_MEMORY_HUGE_BLOCKS_H

#include "collector/memory/live_blocks.h"

struct huge_blocks {
    struct live_block *items; /* highest first, as new ones mostly lie below all others */
    size_t count;
};

/* Each returns whether the block is, or was, one for the list. */
bool huge_blocks_add(struct huge_blocks *blocks, struct live_block block);
bool huge_blocks_remove(struct huge_blocks *blocks, struct live_block block);

/* The innermost one at an address, or one whose key is 0. */
struct live_block huge_blocks_at(const struct huge_blocks *blocks, uint64_t address);

#endif
