/* One level of cache: set-associative, true LRU, allocating on reads and writes.
 *
 * Recency is a time stamp for each way, so a hit changes one word. A set is searched eight ways at
 * a time, by a byte's hash of each line, and without branches that a CPU could not predict. A
 * first-level cache also has an index that finds most resident lines with no search; cache_probe is
 * that fast path. Freestanding: the owner supplies zeroed memory, which is an empty cache. */
#ifndef FINEGRIND_SIM_CACHE_H
#define FINEGRIND_SIM_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CACHE_INLINE static inline __attribute__((always_inline))

enum {
    /* Far more than the lines that are resident, so that two of those seldom want one entry. */
    CACHE_INDEX_ENTRIES = 1 << 12,
    CACHE_WAYS_IN_WORD = 8,
};

struct cache_entry {
    uint64_t line;
    uint64_t *stamp;
};

struct cache_slot {
    uint64_t tag; /* the line plus one, or 0 */
    uint64_t stamp;
};

/* The arrays have an item for each slot: set * stride + way. */
struct cache {
    struct cache_slot *slots;
    uint8_t *hashes;
    struct cache_entry *index; /* by line % CACHE_INDEX_ENTRIES, or NULL */
    uint32_t set_mask, ways, stride, line_shift;
};

struct cache_touch {
    uint32_t slot;
    bool missed;
};

CACHE_INLINE uint32_t cache_stride(uint32_t ways)
{
    return ways == 1 ? 1
                     : (ways + CACHE_WAYS_IN_WORD - 1) / CACHE_WAYS_IN_WORD * CACHE_WAYS_IN_WORD;
}

/* Readies a zeroed index, in which line 0 would seem resident. */
CACHE_INLINE void cache_init_index(struct cache_entry *index)
{
    index[0].line = UINT64_MAX;
}

/* Does cache_touch for an access that lies in one line and is found in the index, and returns
 * true. Otherwise changes nothing. */
CACHE_INLINE bool cache_probe(const struct cache_entry *index, uint64_t first_line,
                              uint64_t last_line, uint64_t now)
{
    const struct cache_entry *entry = &index[first_line % CACHE_INDEX_ENTRIES];
    if (entry->line != last_line)
        return false;
    *entry->stamp = now;
    return true;
}

CACHE_INLINE uint8_t cache_hash(uint64_t line)
{
    return (uint8_t)(line * 0x9e3779b97f4a7c15U >> 56);
}

/* The top bit of each of eight hashes that may equal this one. */
CACHE_INLINE uint64_t cache_matches(const uint8_t *hashes, uint8_t hash)
{
    const uint64_t ones = 0x0101010101010101U;
    uint64_t word;
    __builtin_memcpy(&word, hashes, sizeof word);
    word ^= hash * ones;
    return (word - ones) & ~word & ones << 7;
}

/* The ways from `base` on that may hold the line: sixteen of them, in alternate bits. */
CACHE_INLINE uint64_t cache_candidates(const struct cache *cache, uint32_t first, uint32_t base,
                                       uint64_t line, uint32_t ways)
{
    const uint8_t *hashes = &cache->hashes[first + base];
    uint64_t matches = cache_matches(hashes, cache_hash(line)) >> 7;
    if (base + CACHE_WAYS_IN_WORD < ways)
        matches |= cache_matches(hashes + CACHE_WAYS_IN_WORD, cache_hash(line)) >> 6;
    return matches;
}

CACHE_INLINE uint32_t cache_first_candidate(uint64_t candidates)
{
    uint32_t bit = (uint32_t)__builtin_ctzll(candidates | 1ULL << 57);
    return bit / 8 + bit % 2 * CACHE_WAYS_IN_WORD;
}

/* Starts the host fetching what cache_touch will most likely need. */
CACHE_INLINE void cache_prepare(const struct cache *cache, uint64_t line)
{
    uint32_t first = (uint32_t)(line & cache->set_mask) * cache->stride;
    uint32_t way =
        cache->ways == 1
            ? 0
            : cache_first_candidate(cache_candidates(cache, first, 0, line, cache->ways));
    __builtin_prefetch(&cache->slots[first + way], 1);
}

/* The way that holds the line, or `ways`. */
CACHE_INLINE uint32_t cache_find(const struct cache *cache, uint32_t first, uint64_t line,
                                 uint32_t ways)
{
    if (ways == 1)
        return cache->slots[first].tag != line + 1;
    for (uint32_t base = 0; base < ways; base += 2 * CACHE_WAYS_IN_WORD) {
        for (uint64_t left = cache_candidates(cache, first, base, line, ways); left;
             left &= left - 1) {
            uint32_t way = base + cache_first_candidate(left);
            if (cache->slots[first + way].tag == line + 1)
                return way;
        }
    }
    return ways;
}

CACHE_INLINE uint32_t cache_oldest_way(const struct cache_slot *set, uint32_t ways)
{
    uint64_t oldest = set[0].stamp;
    uint32_t victim = 0;
    if (ways <= 16) {
        oldest <<= 4;
#pragma GCC unroll 16
        for (uint32_t way = 1; way < ways; way++)
            oldest = (set[way].stamp << 4) + way < oldest ? (set[way].stamp << 4) + way : oldest;
        return oldest % 16;
    }
    for (uint32_t way = 1; way < ways; way++)
        victim = set[way].stamp < set[victim].stamp ? way : victim;
    return victim;
}

/* Makes the line the most recent of its set, loading it if need be. `now` must exceed every
 * earlier one. `ways` is the cache's, and is passed so that it can be a constant. */
CACHE_INLINE struct cache_touch cache_touch(struct cache *cache, uint64_t line, uint64_t now,
                                            uint32_t ways)
{
    uint32_t first = (uint32_t)(line & cache->set_mask) * cache_stride(ways);
    uint32_t way = cache_find(cache, first, line, ways);
    struct cache_touch touch = {first + way, way == ways};
    if (touch.missed) {
        touch.slot = first + cache_oldest_way(&cache->slots[first], ways);
        uint64_t evicted = cache->slots[touch.slot].tag - 1;
        /* The entry may be another line's, which is then found again by a search. */
        if (cache->index)
            cache->index[evicted % CACHE_INDEX_ENTRIES].line = UINT64_MAX;
        cache->slots[touch.slot].tag = line + 1;
        cache->hashes[touch.slot] = cache_hash(line);
    }
    cache->slots[touch.slot].stamp = now;
    if (cache->index)
        cache->index[line % CACHE_INDEX_ENTRIES] =
            (struct cache_entry){line, &cache->slots[touch.slot].stamp};
    return touch;
}

#endif
