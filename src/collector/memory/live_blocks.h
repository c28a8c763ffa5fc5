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

/* A follower must not have to fetch its own variables again at each allocation. */
struct live_blocks {
    _Alignas(64) struct live_block *slots;
    size_t count, limit, mask;
    unsigned shift;
};

static inline uint64_t live_block_start(struct live_block block)
{
    return block.key & (BLOCK_OF_POOL - 1);
}

/* Neighbours are often allocated and freed together, so they share the table's cache lines. They
 * mostly leave a slot free between them, where searches end. */
enum {
    LIVE_NEIGHBOURHOOD_BYTES = 256,
    LIVE_SPACING_BYTES = 16
};

static inline size_t live_blocks_home(const struct live_blocks *blocks, uint64_t key)
{
    uint64_t hash = key / LIVE_NEIGHBOURHOOD_BYTES * 0x9e3779b97f4a7c15U >> blocks->shift;
    return (hash + key % LIVE_NEIGHBOURHOOD_BYTES / LIVE_SPACING_BYTES) & blocks->mask;
}

static inline size_t live_blocks_find(const struct live_blocks *blocks, uint64_t key)
{
    size_t slot = live_blocks_home(blocks, key);
    while (blocks->slots[slot].key && blocks->slots[slot].key != key)
        slot = (slot + 1) & blocks->mask;
    return slot;
}

/* Has the host fetch what a later call for this key will need. */
static inline void live_blocks_prepare(const struct live_blocks *blocks, uint64_t key)
{
    __builtin_prefetch((const void *)((uintptr_t)blocks->slots +
                                      live_blocks_home(blocks, key) * sizeof *blocks->slots));
}

void live_blocks_grow(struct live_blocks *blocks);

/* A key between two that lie in one neighbourhood, both included; or 0. */
uint64_t live_blocks_key_within(const struct live_blocks *blocks, uint64_t first, uint64_t last);

/* These three return the block that had the key, or one whose key is 0. */
static inline struct live_block live_blocks_get(const struct live_blocks *blocks, uint64_t key)
{
    return blocks->count ? blocks->slots[live_blocks_find(blocks, key)] : (struct live_block){0};
}

static inline struct live_block live_blocks_put(struct live_blocks *blocks, struct live_block block)
{
    if (blocks->count >= blocks->limit)
        live_blocks_grow(blocks);
    struct live_block *slot = &blocks->slots[live_blocks_find(blocks, block.key)];
    struct live_block former = *slot;
    blocks->count += !former.key;
    *slot = block;
    return former;
}

static inline struct live_block live_blocks_take(struct live_blocks *blocks, uint64_t key)
{
    if (!blocks->count)
        return (struct live_block){0};
    struct live_block *slots = blocks->slots;
    size_t hole = live_blocks_find(blocks, key);
    struct live_block taken = slots[hole];
    if (!taken.key)
        return taken;
    blocks->count--;
    /* Moves up each block that a search would no longer reach past the hole. */
    for (size_t next = hole; slots[next = (next + 1) & blocks->mask].key;) {
        size_t from_home = (next - live_blocks_home(blocks, slots[next].key)) & blocks->mask;
        if (from_home >= ((next - hole) & blocks->mask)) {
            slots[hole] = slots[next];
            hole = next;
        }
    }
    slots[hole] = (struct live_block){0};
    return taken;
}

#endif
