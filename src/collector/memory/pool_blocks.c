#include "collector/memory/pool_blocks.h"

#include "collector/table.h"

#include <sys/param.h>

enum {
    LEVELS = 3,
    LEVEL_SHIFT = 8
};

uint64_t pool_blocks_live;

/* One more than a region has of live blocks, or of smaller regions with some. Each level's regions
 * are 256 times as large as the last one's, so a vast range is crossed in few steps. */
static struct table regions;

static uint64_t region_mask(unsigned level)
{
    return ((uint64_t)LIVE_NEIGHBOURHOOD_BYTES << LEVEL_SHIFT * level) - 1;
}

static bool is_empty(uint64_t address, unsigned level)
{
    return table_get(&regions, address | region_mask(level), level) <= 1;
}

void pool_blocks_note(uint64_t address, bool is_live)
{
    pool_blocks_live += is_live ? 1 : UINT64_MAX;
    for (unsigned level = 1; level <= LEVELS; level++) {
        uint32_t *count = table_slot(&regions, address | region_mask(level), level);
        *count = is_live ? MAX(*count, 1U) + 1 : *count - 1;
        if (*count != 1U + is_live)
            return;
    }
}

uint64_t pool_blocks_next(const struct live_blocks *blocks, uint64_t *start, uint64_t end)
{
    while (*start < end) {
        unsigned empty = 0;
        while (empty < LEVELS && is_empty(*start, empty + 1))
            empty++;
        uint64_t last = MIN(*start | region_mask(empty), end - 1);
        uint64_t key =
            empty ? 0
                  : live_blocks_key_within(blocks, *start | BLOCK_OF_POOL, last | BLOCK_OF_POOL);
        if (key)
            return key;
        *start = last + 1;
    }
    return 0;
}
