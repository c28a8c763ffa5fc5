#include "collector/backlog.h"

#include "collector/bookings.h"
#include "collector/memory/data_uses.h"
#include "collector/simulation.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
    USUAL_WAYS = 8
};

union packed_access {
    struct {
        uint32_t last_byte : 6, kind : 2, site : 23;
    };
    uint32_t bits;
};

uint32_t backlog_pack(uint32_t site)
{
    _Static_assert(RECORDING_SITE_LIMIT <= 1 << 23, "a site must fit its field");
    const struct recording_site *access = &session->sites[site];
    return (union packed_access){{access->bytes - 1U, access->kind, site}}.bits;
}

/* A line that LL's index lacks takes two more rounds of waiting for the host's memory. */
static void prepare_searches(const struct cache *last, const struct backlog_miss *miss,
                             const struct backlog_miss *end)
{
    uint64_t absent[BACKLOG_MISSES];
    size_t count = 0;
    for (; miss < end; miss++) {
        absent[count] = miss->address;
        count += !cache_is_indexed(last, miss->address);
    }
    for (size_t i = 0; i < count; i++)
        cache_prepare_set(last, absent[i]);
    for (size_t i = 0; i < count; i++)
        cache_prepare_stamps(last, absent[i]);
}

static void book_misses(struct simulator *simulator)
{
    struct backlog *backlog = &simulator->backlog;
    struct track *track = backlog->track;
    struct backlog_miss *end = backlog->misses + backlog->miss_count;
    backlog->miss_count = 0;
    /* In a copy, the counters' stores cannot change it. */
    const struct cache last = simulator->caches.level[LEVEL_LL];
    for (struct backlog_miss *miss = backlog->misses; miss < end; miss++) {
        union packed_access access = {.bits = miss->packed};
        miss->node = simulation_node(track, miss->node);
        cache_prepare(&last, miss->address);
        __builtin_prefetch(bookings_bucket(track, miss->node, access.site));
    }
    prepare_searches(&last, backlog->misses, end);
    for (const struct backlog_miss *miss = backlog->misses; miss < end; miss++) {
        union packed_access access = {.bits = miss->packed};
        __builtin_prefetch(
            bookings_at(track, *bookings_bucket(track, miss->node, access.site) - 1));
    }
    for (const struct backlog_miss *miss = backlog->misses; miss < end; miss++) {
        union packed_access access = {.bits = miss->packed};
        uint64_t *counters = bookings_counters(track, miss->node, access.site);
        counters[0]++;
        bool missed_last =
            hierarchy_access_last(&simulator->caches, &last, miss->address, access.last_byte + 1U);
        counters[1] += missed_last;
        if (settings.data && access.kind != SITE_FETCH)
            data_uses_add(track->data_uses, miss->node, access.site, miss->address, 0,
                          1 + missed_last);
    }
}

static void book_mispredictions(struct backlog *backlog)
{
    struct track *track = backlog->track;
    struct backlog_misprediction *at = backlog->mispredictions;
    for (; at < backlog->mispredictions_end; at++) {
        at->node = simulation_node(track, at->node);
        __builtin_prefetch(bookings_bucket(track, at->node, at->site));
    }
    for (at = backlog->mispredictions; at < backlog->mispredictions_end; at++)
        ++*bookings_counters(track, at->node, at->site);
}

static __attribute__((noinline)) uint64_t make_room(struct simulator *simulator, uint64_t clock)
{
    book_misses(simulator);
    return clock;
}

/* Returns the clock, so that its callers need to keep nothing across a call. */
ALWAYS_INLINE uint64_t note_miss(struct simulator *simulator, uint64_t address, uint32_t packed,
                                 uint64_t clock, uint32_t node)
{
    struct backlog *backlog = &simulator->backlog;
    backlog->misses[backlog->miss_count] = (struct backlog_miss){address, packed, node};
    return ++backlog->miss_count == BACKLOG_MISSES ? make_room(simulator, clock) : clock;
}

static __attribute__((noinline)) uint64_t access_in_full(struct simulator *simulator,
                                                         uint64_t address, uint32_t packed,
                                                         uint64_t clock, uint32_t node)
{
    union packed_access access = {.bits = packed};
    const struct cache *cache = &simulator->caches.level[access.kind ? LEVEL_D1 : LEVEL_I1];
    if (address < DISABLED_ADDRESS_LIMIT) {
        struct track *track = simulator->backlog.track;
        ++*bookings_counters(track, simulation_node(track, node), access.site + 1U);
        return clock;
    }
    uint64_t last = address + access.last_byte;
    bool missed = hierarchy_misses(cache, address, ++clock);
    if ((address ^ last) > cache->last_byte)
        missed |= hierarchy_misses(cache, last, ++clock);
    return missed ? note_miss(simulator, address, packed, clock, node) : clock;
}

/* A copy in which the compiler knows what every cache with a backlog has in common. */
ALWAYS_INLINE struct cache first_level(const struct simulator *simulator, int level)
{
    struct cache cache = simulator->caches.level[level];
    cache.line_shift = SIMULATION_USUAL_LINE_SHIFT;
    cache.last_byte = (1 << SIMULATION_USUAL_LINE_SHIFT) - 1;
    cache.index_mask = (1 << HIERARCHY_INDEX_BITS) - 1;
    return cache;
}

uint64_t backlog_access(struct simulator *simulator, uint64_t address, uint32_t packed,
                        uint64_t clock, uint32_t node)
{
    union packed_access access = {.bits = packed};
    const struct cache cache = first_level(simulator, LEVEL_D1);
    if (access.kind == SITE_FETCH || address < DISABLED_ADDRESS_LIMIT ||
        (address & cache.last_byte) + access.last_byte > cache.last_byte)
        return access_in_full(simulator, address, packed, clock, node);
    if (cache_probe(&cache, address, clock + 1))
        return clock + 1;
    if (cache.ways != USUAL_WAYS || !cache_load(&cache, address, clock + 1, USUAL_WAYS))
        return access_in_full(simulator, address, packed, clock, node);
    return note_miss(simulator, address, packed, clock + 1, node);
}

uint64_t backlog_fetch(struct simulator *simulator, uint64_t address, uint32_t packed,
                       uint64_t clock, uint32_t node)
{
    union packed_access access = {.bits = packed};
    const struct cache cache = first_level(simulator, LEVEL_I1);
    if (cache.ways != USUAL_WAYS ||
        !cache_load(&cache, address + access.last_byte, clock + 1, USUAL_WAYS))
        return access_in_full(simulator, address, packed, clock, node);
    return note_miss(simulator, address, packed, clock + 1, node);
}

void backlog_finish(struct simulator *simulator)
{
    book_misses(simulator);
    book_mispredictions(&simulator->backlog);
}
