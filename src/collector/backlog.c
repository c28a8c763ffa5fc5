#include "collector/backlog.h"

#include "collector/simulation.h"

uint32_t backlog_pack(uint32_t site)
{
    _Static_assert(RECORDING_SITE_LIMIT <= 1 << 23, "a site must fit its field");
    const struct recording_site *access = &session->sites[site];
    return (union packed_access){{access->bytes - 1U, access->kind != SITE_FETCH, site}}.bits;
}

void backlog_begin(struct backlog *backlog, struct track *track)
{
    backlog->track = track;
    backlog->cursors = recording_cursors_of(&settings, track->area);
    backlog->strays_end = backlog->strays;
    backlog->misses_with_data = 0;
    backlog->misses_end = backlog->misses;
    backlog->mispredictions_end = backlog->mispredictions;
}

void backlog_find_data(struct simulator *simulator)
{
    struct backlog *backlog = &simulator->backlog;
    struct track *track = backlog->track;
    data_uses_add_strays(track->data_uses, backlog->strays,
                         (size_t)(backlog->strays_end - backlog->strays));
    backlog->strays_end = backlog->strays;
    uint32_t done = backlog->misses_with_data;
    backlog->misses_with_data = (uint32_t)(backlog->misses_end - backlog->misses);
    data_uses_add_misses(track->data_uses, backlog->misses + done, backlog->misses_with_data - done,
                         backlog->last_misses + done);
}

void backlog_add_stray(struct simulator *simulator, uint32_t group, uint64_t word, uint32_t node)
{
    struct backlog *backlog = &simulator->backlog;
    *backlog->strays_end++ = (struct data_stray){word, group, node};
    if (backlog->strays_end == backlog->strays + DATA_STRAYS)
        backlog_find_data(simulator);
}

void backlog_book_misses(struct simulator *simulator)
{
    struct backlog *backlog = &simulator->backlog;
    if (settings.data)
        backlog_find_data(simulator);
    bundles_add_misses(backlog->track, backlog->misses, backlog->last_misses,
                       (uint32_t)(backlog->misses_end - backlog->misses));
    backlog->misses_end = backlog->misses;
    backlog->misses_with_data = 0;
}

void backlog_book_mispredictions(struct simulator *simulator)
{
    struct backlog *backlog = &simulator->backlog;
    bundles_add_events(backlog->track, backlog->mispredictions,
                       (uint32_t)(backlog->mispredictions_end - backlog->mispredictions));
    backlog->mispredictions_end = backlog->mispredictions;
}

void backlog_add_misprediction(struct simulator *simulator, uint32_t site, uint32_t node)
{
    struct backlog *backlog = &simulator->backlog;
    *backlog->mispredictions_end++ = (struct bundle_event){site, node};
    if (backlog_has_mispredictions_due(backlog))
        backlog_book_mispredictions(simulator);
}

void backlog_access(struct simulator *simulator, uint64_t address, uint64_t packed, uint32_t node)
{
    union packed_access access = {.bits = (uint32_t)packed};
    struct backlog *backlog = &simulator->backlog;
    struct hierarchy *caches = &simulator->caches;
    const struct cache *cache = &caches->level[access.is_data ? LEVEL_D1 : LEVEL_I1];
    if (address < DISABLED_ADDRESS_LIMIT && access.is_data) {
        bundles_add_events(backlog->track, &(struct bundle_event){access.site + 1U, node}, 1);
        return;
    }
    struct cache_touch first = cache_touch(cache, address, ++caches->clock), last = first;
    if ((address ^ (address + access.last_byte)) >> cache->shape.line_shift)
        last = cache_touch(cache, address + access.last_byte, ++caches->clock);
    if (packed >> 32)
        cache_set_cell(cache, packed & BACKLOG_CELL_OF_FIRST_LINE ? first.slot : last.slot,
                       (uint32_t)(packed >> 32) % CACHE_CELLS);
    if (!first.missed && !last.missed)
        return;
    *backlog->misses_end++ = (struct hierarchy_miss){address, access.bits, node};
    if (backlog->misses_end == backlog->misses + BACKLOG_MISSES)
        backlog_book_misses(simulator);
}
