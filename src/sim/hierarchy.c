#include "sim/hierarchy.h"

enum {
    USE_PIECES = 32,
    PREFETCH_DISTANCE = 5,
    PAGE_SHIFT = 12
};

/* How a resident line has been used since it was loaded. */
struct line_use {
    uint64_t *owner;
    uint32_t accesses;
    uint32_t touched;    /* a bit for each of USE_PIECES equal parts */
    uint32_t last_level; /* in a first level: the line's slot in LL, which inherits its use */
};

static uint32_t set_count(const struct hierarchy_config *config, int level)
{
    return config->level[level].size_bytes / config->level[level].line_bytes /
           config->level[level].ways;
}

/* Rounded so that every array starts a line of the host's cache. */
static size_t slot_count(const struct hierarchy_config *config, int level)
{
    return ((size_t)set_count(config, level) * config->level[level].ways + 63) / 64 * 64;
}

/* The models that follow each slot search for it. They have no use for an index, and lines that
 * move within their set would not do. */
static bool follows_slots(const struct hierarchy_config *config)
{
    return config->write_back || config->line_use;
}

static uint32_t index_size(const struct hierarchy_config *config, int level)
{
    if (follows_slots(config) || level == LEVEL_LL)
        return 0;
    uint32_t size = 1 << HIERARCHY_INDEX_BITS;
    while (size < set_count(config, level))
        size *= 2;
    return size;
}

/* Hands out `memory` to the arrays, or only measures if that is NULL. */
static size_t lay_out(struct hierarchy *hierarchy, const struct hierarchy_config *config,
                      char *memory)
{
    size_t used = 0;
#define TAKE(array, count)                                                                         \
    ((array) = memory ? (void *)(memory + used) : NULL, used += (count) * sizeof *(array))
    for (int level = 0; level < LEVEL_COUNT; level++) {
        /* Keeps an entry's tag and stamp at different offsets in their pages: a load would wait
         * for an earlier store at the same offset. */
        const size_t stagger = 136;
        size_t entries = CACHE_FIRST_ENTRY + index_size(config, level) + slot_count(config, level);
        TAKE(hierarchy->level[level].slot_tags, slot_count(config, level));
        if (level == LEVEL_LL && !follows_slots(config))
            continue;
        if (index_size(config, level))
            TAKE(hierarchy->level[level].entry_tags, entries + stagger);
        TAKE(hierarchy->level[level].entry_stamps, entries + CACHE_FIRST_ENTRY);
        TAKE(hierarchy->level[level].slot_entries, slot_count(config, level));
        if (config->line_use)
            TAKE(hierarchy->use[level], slot_count(config, level));
    }
    if (config->write_back)
        TAKE(hierarchy->dirty, slot_count(config, LEVEL_LL));
#undef TAKE
    return used;
}

size_t hierarchy_bytes(const struct hierarchy_config *config)
{
    struct hierarchy unused;
    return lay_out(&unused, config, NULL);
}

void hierarchy_init(struct hierarchy *hierarchy, const struct hierarchy_config *config,
                    void *memory)
{
    *hierarchy = (struct hierarchy){.write_back = config->write_back, .prefetch = config->prefetch};
    lay_out(hierarchy, config, memory);
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct cache *cache = &hierarchy->level[level];
        cache->sets = set_count(config, level);
        cache->ways = config->level[level].ways;
        cache->index_mask = cache->entry_tags ? index_size(config, level) - 1 : 0;
        cache->last_byte = config->level[level].line_bytes - 1;
        cache->line_shift = (uint32_t)__builtin_ctz(config->level[level].line_bytes);
    }
}

struct cache_touch hierarchy_touch_any(const struct cache *cache, uint64_t address, uint64_t now)
{
    return cache->ways == 12 ? cache_touch(cache, address, now, 12)
                             : cache_touch(cache, address, now, cache->ways);
}

/* The slot is known only if the model follows slots. */
static struct cache_touch touch(struct hierarchy *hierarchy, struct cache *cache, uint64_t line)
{
    uint64_t address = line << cache->line_shift;
    if (!cache->slot_entries)
        return (struct cache_touch){
            .missed = ordered_cache_misses(cache, ordered_cache_set(cache, address), address)};
    uint64_t now = ++hierarchy->clock;
    if (cache->entry_tags && cache_probe(cache, address, now))
        return (struct cache_touch){0};
    return hierarchy_touch(cache, address, now);
}

static bool touch_first_level(struct hierarchy *hierarchy, struct cache *cache, uint64_t first,
                              uint64_t last)
{
    bool missed = touch(hierarchy, cache, first >> cache->line_shift).missed;
    if ((first ^ last) >> cache->line_shift)
        missed |= touch(hierarchy, cache, last >> cache->line_shift).missed;
    return missed;
}

static enum hierarchy_outcome touch_last_line(struct hierarchy *hierarchy, uint64_t line,
                                              bool writes)
{
    struct cache_touch touched = touch(hierarchy, &hierarchy->level[LEVEL_LL], line);
    enum hierarchy_outcome outcome = touched.missed ? OUTCOME_LAST_MISS : OUTCOME_FIRST_MISS;
    if (hierarchy->write_back) {
        bool *dirty = &hierarchy->dirty[touched.slot];
        if (touched.missed && *dirty)
            outcome = OUTCOME_WRITE_BACK;
        *dirty = writes || (*dirty && !touched.missed);
    }
    return outcome;
}

static enum hierarchy_outcome touch_last_level(struct hierarchy *hierarchy, uint64_t first,
                                               uint64_t last, bool writes)
{
    uint32_t shift = hierarchy->level[LEVEL_LL].line_shift;
    enum hierarchy_outcome outcome = touch_last_line(hierarchy, first >> shift, writes);
    if ((first ^ last) >> shift) {
        enum hierarchy_outcome second = touch_last_line(hierarchy, last >> shift, writes);
        outcome = second > outcome ? second : outcome;
    }
    return outcome;
}

/* From the third consecutive line of a stream, up or down, loads a line further on into LL. */
void hierarchy_follow_stream(struct hierarchy *hierarchy, uint64_t address)
{
    uint64_t line = address >> hierarchy->level[LEVEL_LL].line_shift;
    __typeof__(hierarchy->streams[0]) *stream =
        &hierarchy->streams[(address >> PAGE_SHIFT) % PREFETCH_STREAMS];
    if (line == stream->line)
        return;
    int32_t step = line == stream->line + 1 ? 1 : line == stream->line - 1 ? -1 : 0;
    bool continues = step * stream->run > 0;
    bool reverses = step * stream->run < 0;
    stream->run = continues ? 2 * step : reverses ? 0 : step;
    stream->line = line;
    if (continues)
        touch_last_line(hierarchy, line + (uint64_t)(int64_t)(PREFETCH_DISTANCE * step), false);
}

static void add_use(const struct hierarchy *hierarchy, int level, const struct line_use *use)
{
    if (!use->owner || !use->accesses)
        return;
    uint64_t *counters = use->owner + (level == LEVEL_LL ? USE_ACCESS_COST_2 : 0);
    uint32_t unused_pieces = 0;
    for (uint32_t unused = ~use->touched; unused; unused &= unused - 1)
        unused_pieces++;
    counters[USE_ACCESS_COST_1] += 1000 / use->accesses;
    counters[USE_SPATIAL_LOSS_1] +=
        (unused_pieces << hierarchy->level[level].line_shift) / USE_PIECES;
}

static void charge_use(struct hierarchy *hierarchy, int level, struct line_use *use)
{
    add_use(hierarchy, level, use);
    if (level != LEVEL_LL) {
        struct line_use *heir = &hierarchy->use[LEVEL_LL][use->last_level];
        heir->accesses += use->accesses;
        heir->touched |= use->touched;
    }
    *use = (struct line_use){.last_level = use->last_level};
}

/* An access within one first-level line, with the use of lines followed. */
static enum hierarchy_outcome use_line(struct hierarchy *hierarchy, int level, uint64_t first,
                                       uint64_t last, uint64_t *owner)
{
    struct cache *cache = &hierarchy->level[level];
    struct cache_touch touched = touch(hierarchy, cache, first >> cache->line_shift);
    struct line_use *use = &hierarchy->use[level][touched.slot];
    enum hierarchy_outcome outcome = OUTCOME_HIT;
    if (touched.missed) {
        struct cache *below = &hierarchy->level[LEVEL_LL];
        charge_use(hierarchy, level, use);
        struct cache_touch loaded = touch(hierarchy, below, first >> below->line_shift);
        if (loaded.missed) {
            charge_use(hierarchy, LEVEL_LL, &hierarchy->use[LEVEL_LL][loaded.slot]);
            hierarchy->use[LEVEL_LL][loaded.slot].owner = owner;
        }
        *use = (struct line_use){.owner = owner, .last_level = loaded.slot};
        outcome = loaded.missed ? OUTCOME_LAST_MISS : OUTCOME_FIRST_MISS;
    }
    uint32_t first_piece = (first * USE_PIECES >> cache->line_shift) % USE_PIECES;
    uint32_t last_piece = (last * USE_PIECES >> cache->line_shift) % USE_PIECES;
    use->touched |= (uint32_t)((2ULL << last_piece) - (1ULL << first_piece));
    use->accesses++;
    return outcome;
}

static enum hierarchy_outcome use_lines(struct hierarchy *hierarchy, int level, uint64_t first,
                                        uint64_t last, uint64_t *owner)
{
    uint64_t line_end = first | ((1ULL << hierarchy->level[level].line_shift) - 1);
    if (last <= line_end)
        return use_line(hierarchy, level, first, last, owner);
    enum hierarchy_outcome lower = use_line(hierarchy, level, first, line_end, owner);
    enum hierarchy_outcome upper = use_line(hierarchy, level, line_end + 1, last, owner);
    return upper > lower ? upper : lower;
}

enum hierarchy_outcome hierarchy_access(struct hierarchy *hierarchy, enum hierarchy_access access,
                                        uint64_t address, uint32_t bytes, uint64_t *owner)
{
    int level = access == ACCESS_FETCH ? LEVEL_I1 : LEVEL_D1;
    uint64_t last = address + bytes - 1;
    bool writes = access == ACCESS_WRITE;
    if (hierarchy->use[level])
        return use_lines(hierarchy, level, address, last, owner);
    if (!touch_first_level(hierarchy, &hierarchy->level[level], address, last)) {
        if (hierarchy->write_back && writes)
            touch_last_level(hierarchy, address, last, true);
        return OUTCOME_HIT;
    }
    if (hierarchy->prefetch)
        hierarchy_follow_stream(hierarchy, address);
    return touch_last_level(hierarchy, address, last, writes);
}

void hierarchy_charge_use(struct hierarchy *hierarchy)
{
    for (int level = 0; level < LEVEL_COUNT && hierarchy->use[level]; level++) {
        const struct cache *cache = &hierarchy->level[level];
        for (size_t slot = 0; slot < (size_t)cache->sets * cache->ways; slot++)
            if (cache->slot_tags[slot])
                charge_use(hierarchy, level, &hierarchy->use[level][slot]);
    }
}

void hierarchy_move_owners(struct hierarchy *hierarchy, hierarchy_owner_move *move, void *data,
                           bool charges)
{
    for (int level = 0; level < LEVEL_COUNT && hierarchy->use[level]; level++) {
        const struct cache *cache = &hierarchy->level[level];
        struct line_use *use = hierarchy->use[level];
        for (size_t slot = 0; slot < (size_t)cache->sets * cache->ways; slot++) {
            if (!use[slot].owner)
                continue;
            uint64_t *owner = move(use[slot].owner, data);
            if (!owner && charges)
                add_use(hierarchy, level, &use[slot]);
            use[slot].owner = owner;
        }
    }
}
