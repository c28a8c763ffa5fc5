#include "sim/cache.h"

/* Neither search leaves its loop early: the place of the match is what a CPU cannot predict. */
static inline __attribute__((always_inline)) struct cache_touch
find_slot(const struct cache *cache, uint64_t line, uint32_t ways)
{
    uint32_t first = (uint32_t)(line & cache->set_mask) * ways;
    const uint64_t *tags = cache->tags + first;
    uint32_t found = 0;
#pragma GCC unroll 16
    for (uint32_t way = 0; way < ways; way++)
        found = tags[way] == line + 1 ? way + 1 : found;
    if (found)
        return (struct cache_touch){first + found - 1, false};

    const uint64_t *stamps = cache->stamps + first;
    uint64_t oldest = stamps[0];
    uint32_t victim = 0;
#pragma GCC unroll 16
    for (uint32_t way = 1; way < ways; way++) {
        uint32_t older = -(uint32_t)(stamps[way] < oldest);
        victim ^= (victim ^ way) & older;
        oldest = stamps[way] < oldest ? stamps[way] : oldest;
    }
    return (struct cache_touch){first + victim, true};
}

static void update_index(struct cache *cache, uint64_t line, uint32_t slot)
{
    uint64_t evicted = cache->tags[slot] - 1;
    uint64_t *entry = &cache->index[evicted % CACHE_INDEX_ENTRIES];
    *entry = *entry >> CACHE_SLOT_BITS == evicted ? UINT64_MAX : *entry;
    if (line >> (63 - CACHE_SLOT_BITS) == 0)
        cache->index[line % CACHE_INDEX_ENTRIES] =
            line << CACHE_SLOT_BITS | (cache->slot_base + slot);
}

struct cache_touch cache_touch(struct cache *cache, uint64_t line, uint64_t now)
{
    struct cache_touch touch = cache->ways == 8    ? find_slot(cache, line, 8)
                               : cache->ways == 16 ? find_slot(cache, line, 16)
                                                   : find_slot(cache, line, cache->ways);
    if (cache->index)
        update_index(cache, line, touch.slot);
    cache->tags[touch.slot] = line + 1;
    cache->stamps[touch.slot] = now;
    return touch;
}
