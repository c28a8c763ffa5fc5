#include "collector/memory/live_blocks.h"

#include "collector/pages.h"

enum {
    FIRST_BITS = 12,
    /* A small table is kept nearly empty, so that searches end at once and predictably. */
    SPARSE_SLOTS = 1 << 18,
};

void live_blocks_grow(struct live_blocks *blocks)
{
    struct live_blocks old = *blocks;
    blocks->shift = old.slots ? old.shift - 1 : 64 - FIRST_BITS;
    blocks->mask = UINT64_MAX >> blocks->shift;
    blocks->limit = blocks->mask < SPARSE_SLOTS ? blocks->mask / 8 : blocks->mask / 8 * 5;
    blocks->slots = pages_allocate_scattered((blocks->mask + 1) * sizeof *blocks->slots);
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].key)
            blocks->slots[live_blocks_find(blocks, old.slots[i].key)] = old.slots[i];
    pages_free(old.slots, (old.mask + 1) * sizeof *old.slots);
}

uint64_t live_blocks_key_within(const struct live_blocks *blocks, uint64_t first, uint64_t last)
{
    size_t homes = last / LIVE_SPACING_BYTES - first / LIVE_SPACING_BYTES + 1;
    for (size_t home = live_blocks_home(blocks, first), step = 0; blocks->count; step++) {
        uint64_t key = blocks->slots[(home + step) & blocks->mask].key;
        if (key - first <= last - first)
            return key;
        if (!key && step + 1 >= homes)
            break;
    }
    return 0;
}
