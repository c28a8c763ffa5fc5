/* One level of cache: set-associative, true LRU, allocating on reads and writes.
 *
 * Recency is a time stamp for each line, so a hit changes one word. A direct-mapped *index* holds
 * nearly all resident lines with their stamps, and finds them with no search; cache_probe is that
 * fast path. Freestanding: the owner supplies zeroed memory, which is an empty cache. */
#ifndef FINEGRIND_SIM_CACHE_H
#define FINEGRIND_SIM_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CACHE_INLINE static inline __attribute__((always_inline))

enum {
    /* Entry 0 is that of every empty slot. The index starts a line of the host's cache. */
    CACHE_FIRST_ENTRY = 8
};

/* A line's *tag* is the address of its last byte. A *slot* is set * ways + way. The *entries* are
 * those of the index, then one for each slot, which serves a line that has lost its place there. */
struct cache {
    uint64_t *slot_tags;
    uint32_t *slot_entries;
    uint64_t *entry_tags; /* NULL if there is no index */
    uint64_t *entry_stamps;
    uint64_t last_byte; /* of a line, from its start */
    uint32_t sets, index_mask, ways, line_shift;
};

struct cache_touch {
    uint32_t slot;
    bool missed;
};

CACHE_INLINE uint32_t cache_entry_of(const struct cache *cache, uint64_t address)
{
    return CACHE_FIRST_ENTRY + ((uint32_t)(address >> cache->line_shift) & cache->index_mask);
}

CACHE_INLINE uint32_t cache_first_slot(const struct cache *cache, uint64_t address, uint32_t ways)
{
    uint64_t line = address >> cache->line_shift;
    uint32_t mask = cache->sets - 1;
    return (uint32_t)(__builtin_expect(cache->sets & mask, 0) ? line % cache->sets : line & mask) *
           ways;
}

CACHE_INLINE bool cache_is_indexed(const struct cache *cache, uint64_t address)
{
    return cache->entry_tags[cache_entry_of(cache, address)] == (address | cache->last_byte);
}

/* If the index has the address's line, makes that the most recent and returns true. */
CACHE_INLINE bool cache_probe(const struct cache *cache, uint64_t address, uint64_t now)
{
    if (!cache_is_indexed(cache, address))
        return false;
    cache->entry_stamps[cache_entry_of(cache, address)] = now;
    return true;
}

/* The way that holds the tag, or `ways`. */
CACHE_INLINE uint32_t cache_find(const uint64_t *tags, uint64_t tag, uint32_t ways)
{
#pragma GCC unroll 16
    for (uint32_t way = 0; way < ways; way++)
        if (tags[way] == tag)
            return way;
    return ways;
}

CACHE_INLINE uint64_t cache_age(const struct cache *cache, size_t first, uint32_t way)
{
    return cache->entry_stamps[cache->slot_entries[first + way]] * 8 + way;
}

CACHE_INLINE uint64_t cache_older(uint64_t one, uint64_t other)
{
    uint64_t older = one < other ? one : other;
    /* Keeps the compiler from making one long chain of a tree of these. */
    __asm__("" : "+r"(older));
    return older;
}

/* Has no branch that depends on the stamps, which a CPU could not predict. */
CACHE_INLINE uint32_t cache_oldest_way(const struct cache *cache, uint32_t first, uint32_t ways)
{
    const uint32_t *entries = &cache->slot_entries[first];
    const uint64_t *stamps = cache->entry_stamps;
    uint32_t victim = 0;
    if (ways == 8) {
        uint64_t lower =
            cache_older(cache_older(cache_age(cache, first, 0), cache_age(cache, first, 1)),
                        cache_older(cache_age(cache, first, 2), cache_age(cache, first, 3)));
        uint64_t upper =
            cache_older(cache_older(cache_age(cache, first, 4), cache_age(cache, first, 5)),
                        cache_older(cache_age(cache, first, 6), cache_age(cache, first, 7)));
        return cache_older(lower, upper) % 8;
    }
    uint64_t oldest = stamps[entries[0]];
    for (uint32_t way = 1; way < ways; way++) {
        uint64_t stamp = stamps[entries[way]];
        victim += (way - victim) & -(uint32_t)(stamp < oldest);
        oldest = stamp < oldest ? stamp : oldest;
    }
    return victim;
}

CACHE_INLINE void cache_keep_in_slot(const struct cache *cache, uint32_t slot, uint64_t stamp)
{
    cache->slot_entries[slot] = CACHE_FIRST_ENTRY + cache->index_mask + 1 + slot;
    cache->entry_stamps[cache->slot_entries[slot]] = stamp;
}

/* Makes a line that the index lacks the most recent of its set, loading it if need be. `now` must
 * exceed every stamp in the set. `ways` is the cache's, and is passed so that it can be a constant.
 */
CACHE_INLINE struct cache_touch cache_touch(const struct cache *cache, uint64_t address,
                                            uint64_t now, uint32_t ways)
{
    uint64_t tag = address | cache->last_byte;
    uint32_t first = cache_first_slot(cache, address, ways);
    uint32_t way = cache_find(&cache->slot_tags[first], tag, ways);
    struct cache_touch touch = {first + way, way == ways};
    if (touch.missed) {
        touch.slot = first + cache_oldest_way(cache, first, ways);
        cache->slot_tags[touch.slot] = tag;
    }
    if (!cache->entry_tags) {
        cache_keep_in_slot(cache, touch.slot, now);
        return touch;
    }
    uint32_t entry = cache_entry_of(cache, address);
    cache->entry_tags[cache->slot_entries[touch.slot]] = 0;
    uint64_t rival = cache->entry_tags[entry];
    if (rival) {
        first = cache_first_slot(cache, rival, ways);
        cache_keep_in_slot(cache, first + cache_find(&cache->slot_tags[first], rival, ways),
                           cache->entry_stamps[entry]);
    }
    cache->slot_entries[touch.slot] = entry;
    cache->entry_tags[entry] = tag;
    cache->entry_stamps[entry] = now;
    return touch;
}

#endif
