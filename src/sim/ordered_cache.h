/* A last level of cache, with the behaviour of cache.h. Each set is a list of tags, the most recent
 * first. A hit takes longer than in an index, but a set lies in a line or two of the host's cache,
 * which is what counts for a table of megabytes. Freestanding; zeroed tags are an empty cache. */
#ifndef FINEGRIND_SIM_ORDERED_CACHE_H
#define FINEGRIND_SIM_ORDERED_CACHE_H

#include "sim/cache.h"

/* Of a `struct cache`, these use the geometry and slot_tags. */
CACHE_INLINE uint64_t *ordered_cache_set(const struct cache *cache, uint64_t address)
{
    return &cache->slot_tags[cache_first_slot(cache, address, cache->ways)];
}

/* Starts the host fetching the most recent tags of the set. */
CACHE_INLINE void ordered_cache_prepare(const struct cache *cache, uint64_t address)
{
    __builtin_prefetch(ordered_cache_set(cache, address), 1);
}

/* Makes the line the most recent of its set, and returns whether it had to be loaded. */
CACHE_INLINE bool ordered_cache_misses(const struct cache *cache, uint64_t *set, uint64_t address)
{
    uint64_t tag = address | cache->last_byte;
    uint64_t displaced = set[0];
    if (displaced == tag)
        return false;
    set[0] = tag;
    for (uint32_t way = 1; way < cache->ways; way++) {
        uint64_t next = set[way];
        set[way] = displaced;
        if (next == tag)
            return false;
        displaced = next;
    }
    return true;
}

#endif
