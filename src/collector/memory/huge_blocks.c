#include "collector/memory/huge_blocks.h"

#include "base/search.h"
#include "collector/pages.h"

#include <string.h>

enum {
    LEAST_BYTES = 1 << 20,
    BLOCK_LIMIT = 1 << 16
};

static size_t count_above(const struct huge_blocks *blocks, uint64_t address)
{
    return SEARCH_COUNT_LEADING(blocks->count, i, live_block_start(blocks->items[i]) > address);
}

bool huge_blocks_add(struct huge_blocks *blocks, struct live_block block)
{
    if (block.bytes < LEAST_BYTES || blocks->count == BLOCK_LIMIT)
        return false;
    if (!blocks->items)
        blocks->items = pages_allocate(BLOCK_LIMIT * sizeof block);
    size_t at = count_above(blocks, live_block_start(block));
    memmove(&blocks->items[at + 1], &blocks->items[at], (blocks->count++ - at) * sizeof block);
    blocks->items[at] = block;
    return true;
}

bool huge_blocks_remove(struct huge_blocks *blocks, struct live_block block)
{
    size_t at = count_above(blocks, live_block_start(block));
    if (at == blocks->count || blocks->items[at].key != block.key)
        return false;
    memmove(&blocks->items[at], &blocks->items[at + 1], (--blocks->count - at) * sizeof block);
    return true;
}

struct live_block huge_blocks_at(const struct huge_blocks *blocks, uint64_t address)
{
    for (size_t at = count_above(blocks, address); at < blocks->count; at++) {
        if (address - live_block_start(blocks->items[at]) < blocks->items[at].bytes)
            return blocks->items[at];
        /* Only those of pools can lie within each other. */
        if (!(blocks->items[at].key & BLOCK_OF_POOL))
            break;
    }
    return (struct live_block){0};
}
