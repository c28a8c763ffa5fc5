#include "collector/memory/pool_blocks.h"

#include "collector/table.h"

#include <sys/param.h>

enum {
    LEVELS = 3,
    LEVEL_SHIFT = 8
};

bool pool_blocks_exist;

/* Whether a block has started in a region. Each level's regions are 256 times as large as the last
 * one's, so a vast range is crossed in few steps. */
static struct table regions;

static uint64_t region_mask(unsigned level)
{
    return ((uint64_t)LIVE_NEIGHBOURHOOD_BYTES << LEVEL_SHIFT * level) - 1;
}

void pool_blocks_note(uint64_t address)
{
    pool_blocks_exist = true;
    for (unsigned level = 1; level <= LEVELS; level++) {
        uint32_t *has_any = table_slot(&regions, address | region_mask(level), level);
        if (*has_any)
            return;
        *has_any = true;
    }
}

uint64_t pool_blocks_next(const struct live_blocks *blocks, uint64_t *start, uint64_t end)
{
    while (*start < end) {
        unsigned empty = 0;
        while (empty < LEVELS && !table_get(&regions, *start | region_mask(empty + 1), empty + 1))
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
