#include "collector/memory/live_blocks.h"

#include "collector/pages.h"

enum {
    FIRST_BITS = 12,
    /* A small table is kept nearly empty, so that searches end at once and predictably. */
    SPARSE_SLOTS = 1 << 18,
    /* Neighbours are often allocated and freed together, so they share the table's cache lines. */
    NEIGHBOURHOOD_SHIFT = 8,
    SPACING_SHIFT = 5
};

static size_t home_of(const struct live_blocks *blocks, uint64_t key)
{
    uint64_t hash = (key >> NEIGHBOURHOOD_SHIFT) * 0x9e3779b97f4a7c15U >> blocks->shift;
    return (hash + (key % (1 << NEIGHBOURHOOD_SHIFT) >> SPACING_SHIFT)) & blocks->mask;
}

static inline size_t find(const struct live_blocks *blocks, uint64_t key)
{
    size_t slot = home_of(blocks, key);
    while (blocks->slots[slot].key && blocks->slots[slot].key != key)
        slot = (slot + 1) & blocks->mask;
    return slot;
}

static __attribute__((noinline)) void grow(struct live_blocks *blocks)
{
    struct live_blocks old = *blocks;
    blocks->shift = old.slots ? old.shift - 1 : 64 - FIRST_BITS;
    blocks->mask = UINT64_MAX >> blocks->shift;
    blocks->limit = blocks->mask < SPARSE_SLOTS ? blocks->mask / 8 : blocks->mask / 8 * 5;
    blocks->slots = pages_allocate_dense((blocks->mask + 1) * sizeof *blocks->slots);
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].key)
            blocks->slots[find(blocks, old.slots[i].key)] = old.slots[i];
    pages_free(old.slots, (old.mask + 1) * sizeof *old.slots);
}

struct live_block live_blocks_put(struct live_blocks *blocks, struct live_block block)
{
    if (blocks->count >= blocks->limit)
        grow(blocks);
    struct live_block *slot = &blocks->slots[find(blocks, block.key)];
    struct live_block former = *slot;
    blocks->count += !former.key;
    *slot = block;
    return former;
}

struct live_block live_blocks_take(struct live_blocks *blocks, uint64_t key)
{
    if (!blocks->count)
        return (struct live_block){0};
    struct live_block *slots = blocks->slots;
    size_t hole = find(blocks, key);
    struct live_block taken = slots[hole];
    if (!taken.key)
        return taken;
    blocks->count--;
    /* Moves up each block that a search would no longer reach past the hole. */
    for (size_t next = hole; slots[next = (next + 1) & blocks->mask].key;) {
        size_t from_home = (next - home_of(blocks, slots[next].key)) & blocks->mask;
        if (from_home >= ((next - hole) & blocks->mask)) {
            slots[hole] = slots[next];
            hole = next;
        }
    }
    slots[hole] = (struct live_block){0};
    return taken;
}
