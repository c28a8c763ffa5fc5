/* The heap's live blocks, by address. Its memory follows the most that were live at once, at 26 to
 * 52 bytes each beyond the first few megabytes. A zeroed table is empty. Freestanding; the caller
 * locks. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_LIVE_BLOCKS_H
#define FINEGRIND_COLLECTOR_MEMORY_LIVE_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set in the key of a pool's block, which may start where the block that holds the pool does. */
#define BLOCK_OF_POOL (1ULL << 55)
#define BLOCK_MOST_BYTES ((1ULL << 42) - 1)

struct live_block {
    uint64_t key : 56;  /* its address; never 0 */
    uint64_t birth : 7; /* the owner's own */
    uint64_t is_counted : 1;
    uint64_t bytes : 42;
    uint64_t origin : 22;
};

struct live_blocks {
    struct live_block *slots;
    size_t count, limit, mask;
    unsigned shift;
};

static inline uint64_t live_block_start(struct live_block block)
{
    return block.key & (BLOCK_OF_POOL - 1);
}

/* Both return the block that had the key, or one whose key is 0. */
struct live_block live_blocks_put(struct live_blocks *blocks, struct live_block block);
struct live_block live_blocks_take(struct live_blocks *blocks, uint64_t key);

#endif
