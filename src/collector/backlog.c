#include "collector/backlog.h"

#include "collector/bookings.h"
#include "collector/memory/data_uses.h"
#include "collector/simulation.h"

enum {
    /* So many stay in the host's cache, and need not be asked for ahead. */
    FEW_BOOKINGS = 1 << 13
};

union packed_access {
    struct {
        uint32_t last_byte : 7, kind : 2, site : 23;
    };
    uint32_t bits;
};

uint32_t backlog_pack(uint32_t site)
{
    _Static_assert(RECORDING_SITE_LIMIT <= 1 << 23, "a site must fit its field");
    const struct recording_site *access = &session->sites[site];
    return (union packed_access){{access->bytes - 1U, access->kind, site}}.bits;
}

static uint32_t site_of(const struct backlog_miss *miss)
{
    return (union packed_access){.bits = miss->packed}.site;
}

static void book_misses(struct simulator *simulator)
{
    struct backlog *backlog = &simulator->backlog;
    struct track *track = backlog->track;
    struct backlog_miss *end = backlog->misses + backlog->miss_bytes / sizeof *end;
    backlog->miss_bytes = 0;
    /* In a copy, the counters' stores cannot change it. */
    const struct cache last = simulator->caches.level[LEVEL_LL];
    bool are_many = track->arena->booking_count > FEW_BOOKINGS;
    for (struct backlog_miss *miss = backlog->misses; miss < end; miss++) {
        miss->node = simulation_node(track, miss->node);
        union packed_access access = {.bits = miss->packed};
        ordered_cache_prepare(&last, miss->address);
        ordered_cache_prepare(&last, miss->address + access.last_byte);
        if (are_many)
            bookings_prepare_bucket(track, miss->node, access.site);
    }
    for (const struct backlog_miss *miss = backlog->misses; are_many && miss < end; miss++)
        bookings_prepare_counters(track, miss->node, site_of(miss));
    for (const struct backlog_miss *miss = backlog->misses; miss < end; miss++) {
        union packed_access access = {.bits = miss->packed};
        bool missed_last =
            hierarchy_access_last(&simulator->caches, &last, miss->address, access.last_byte + 1U);
        uint64_t *counters = bookings_counters(track, miss->node, access.site);
        counters[0]++;
        counters[1] += missed_last;
        if (settings.data && access.kind != SITE_FETCH)
            data_uses_add(track->data_uses, miss->node, access.site, miss->address, 0,
                          1 + missed_last);
    }
}

static void book_mispredictions(struct backlog *backlog)
{
    struct track *track = backlog->track;
    struct backlog_misprediction *at = backlog->mispredictions, *end = backlog->mispredictions_end;
    if (track->arena->booking_count > FEW_BOOKINGS) {
        for (at = backlog->mispredictions; at < end; at++)
            bookings_prepare_bucket(track, simulation_node(track, at->node), at->site);
        for (at = backlog->mispredictions; at < end; at++)
            bookings_prepare_counters(track, simulation_node(track, at->node), at->site);
    }
    for (at = backlog->mispredictions; at < end; at++)
        ++*bookings_counters(track, simulation_node(track, at->node), at->site);
}

uint64_t backlog_make_room(struct simulator *simulator, uint64_t clock)
{
    book_misses(simulator);
    return clock;
}

uint64_t backlog_access(struct simulator *simulator, uint64_t clock, uint32_t packed,
                        uint64_t address, uint32_t node)
{
    union packed_access access = {.bits = packed};
    struct backlog *backlog = &simulator->backlog;
    const struct cache *cache = &simulator->caches.level[access.kind ? LEVEL_D1 : LEVEL_I1];
    if (address < DISABLED_ADDRESS_LIMIT) {
        struct track *track = backlog->track;
        ++*bookings_counters(track, simulation_node(track, node), access.site + 1U);
        return clock;
    }
    uint64_t last = address + access.last_byte;
    bool missed = hierarchy_misses(cache, address, ++clock);
    if ((address ^ last) > cache->last_byte)
        missed |= hierarchy_misses(cache, last, ++clock);
    if (!missed)
        return clock;
    backlog->misses[backlog->miss_bytes / sizeof *backlog->misses] =
        (struct backlog_miss){address, packed, node};
    backlog->miss_bytes += sizeof *backlog->misses;
    return backlog->miss_bytes == sizeof backlog->misses ? backlog_make_room(simulator, clock)
                                                         : clock;
}

void backlog_finish(struct simulator *simulator)
{
    book_misses(simulator);
    book_mispredictions(&simulator->backlog);
}
