/* One level of cache: set-associative, true LRU, allocating on reads and writes.
 *
 * Recency is a time stamp for each way, so a hit changes one word. A first-level cache also has an
 * index that finds most resident lines without a search; cache_probe is that fast path. The
 * module is freestanding: its owner supplies zeroed memory, which is an empty cache. */
#ifndef FINEGRIND_SIM_CACHE_H
#define FINEGRIND_SIM_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CACHE_INDEX_ENTRIES = 4096,
    CACHE_SLOT_BITS = 16, /* an index entry is line << CACHE_SLOT_BITS | slot */
};

struct cache {
    uint64_t *tags;   /* for each slot (set * ways + way): its line plus one, or 0 */
    uint64_t *stamps; /* for each slot */
    uint64_t *index;  /* by line % CACHE_INDEX_ENTRIES, or NULL */
    uint32_t set_mask, ways, line_shift;
    uint32_t slot_base; /* added to the slots in the index, so that two caches can share stamps */
};

struct cache_touch {
    uint32_t slot;
    bool missed;
};

/* Makes the line the most recent of its set, loading it if need be. `now` must exceed every
 * earlier one. */
struct cache_touch cache_touch(struct cache *cache, uint64_t line, uint64_t now);

/* Does cache_touch for an access that lies in one line and is found in the index, and returns
 * true. Otherwise changes nothing. `stamps` is the cache's, less its slot_base. */
static inline bool cache_probe(const uint64_t *index, uint64_t *stamps, uint64_t first_line,
                               uint64_t last_line, uint64_t now)
{
    uint64_t entry = index[first_line % CACHE_INDEX_ENTRIES];
    if (__builtin_expect(entry >> CACHE_SLOT_BITS != last_line, 0))
        return false;
    stamps[(uint16_t)entry] = now;
    return true;
}

/* Readies a zeroed index, in which line 0 would seem resident. */
static inline void cache_init_index(uint64_t *index)
{
    index[0] = UINT64_MAX;
}

#endif
