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

/* A multiple of 64, so that every array starts a line of the host's cache. */
static size_t slot_count(const struct hierarchy_config *config, int level)
{
    return ((size_t)set_count(config, level) * cache_stride(config->level[level].ways) + 63) / 64 *
           64;
}

/* Hands out `memory` to the arrays, or only measures if that is NULL. */
static size_t lay_out(struct hierarchy *hierarchy, const struct hierarchy_config *config,
                      char *memory)
{
    size_t used = 0;
#define TAKE(array, count)                                                                         \
    ((array) = memory ? (void *)(memory + used) : NULL, used += (count) * sizeof *(array))
    for (int level = LEVEL_I1; level <= LEVEL_D1 && !config->write_back && !config->line_use;
         level++)
        TAKE(hierarchy->level[level].index, CACHE_INDEX_ENTRIES);
    for (int level = 0; level < LEVEL_COUNT; level++) {
        TAKE(hierarchy->level[level].hashes, slot_count(config, level));
        TAKE(hierarchy->level[level].slots, slot_count(config, level));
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
        cache->set_mask = set_count(config, level) - 1;
        cache->ways = config->level[level].ways;
        cache->stride = cache_stride(cache->ways);
        cache->line_shift = (uint32_t)__builtin_ctz(config->level[level].line_bytes);
        if (cache->index)
            cache_init_index(cache->index);
    }
}

static struct cache_touch touch(struct hierarchy *hierarchy, struct cache *cache, uint64_t line)
{
    uint64_t now =
        cache == &hierarchy->level[LEVEL_LL] ? ++hierarchy->last_level_clock : ++hierarchy->clock;
    return cache->ways == 8    ? cache_touch(cache, line, now, 8)
           : cache->ways == 16 ? cache_touch(cache, line, now, 16)
                               : cache_touch(cache, line, now, cache->ways);
}

static bool misses(struct hierarchy *hierarchy, struct cache *cache, uint64_t line)
{
    return !(cache->index && cache_probe(cache->index, line, line, ++hierarchy->clock)) &&
           touch(hierarchy, cache, line).missed;
}

static bool touch_first_level(struct hierarchy *hierarchy, struct cache *cache, uint64_t first,
                              uint64_t last)
{
    bool missed = misses(hierarchy, cache, first >> cache->line_shift);
    if ((first ^ last) >> cache->line_shift)
        missed |= misses(hierarchy, cache, last >> cache->line_shift);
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
static void prefetch(struct hierarchy *hierarchy, uint64_t address)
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

static void charge_use(struct hierarchy *hierarchy, int level, struct line_use *use)
{
    if (use->owner && use->accesses) {
        uint32_t unused_pieces = 0;
        for (uint32_t unused = ~use->touched; unused; unused &= unused - 1)
            unused_pieces++;
        uint64_t *counters = use->owner + (level == LEVEL_LL ? USE_ACCESS_COST_2 : 0);
        counters[USE_ACCESS_COST_1] += 1000 / use->accesses;
        counters[USE_SPATIAL_LOSS_1] +=
            (unused_pieces << hierarchy->level[level].line_shift) / USE_PIECES;
    }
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
        prefetch(hierarchy, address);
    return touch_last_level(hierarchy, address, last, writes);
}

bool hierarchy_access_first(struct hierarchy *hierarchy, enum hierarchy_access access,
                            uint64_t address, uint32_t bytes)
{
    struct cache *first = &hierarchy->level[access == ACCESS_FETCH ? LEVEL_I1 : LEVEL_D1];
    const struct cache *last = &hierarchy->level[LEVEL_LL];
    uint64_t end = address + bytes - 1;
    bool missed = false;
    for (uint64_t line = address >> first->line_shift; line <= end >> first->line_shift; line++) {
        uint64_t now = ++hierarchy->clock;
        if (!cache_probe(first->index, line, line, now))
            missed |= first->ways == 8 ? cache_touch(first, line, now, 8).missed
                                       : touch(hierarchy, first, line).missed;
    }
    if (!missed)
        return false;
    for (uint64_t line = address >> last->line_shift; line <= end >> last->line_shift; line++)
        cache_prepare(last, line);
    return true;
}

bool hierarchy_fetch_on(struct hierarchy *hierarchy, uint64_t address, uint32_t bytes)
{
    struct cache *first = &hierarchy->level[LEVEL_I1];
    const struct cache *last = &hierarchy->level[LEVEL_LL];
    uint64_t end = address + bytes - 1;
    cache_prepare(last, address >> last->line_shift);
    cache_prepare(last, end >> last->line_shift);
    return first->ways == 8
               ? cache_touch(first, end >> first->line_shift, ++hierarchy->clock, 8).missed
               : touch(hierarchy, first, end >> first->line_shift).missed;
}

bool hierarchy_access_last(struct hierarchy *hierarchy, uint64_t address, uint32_t bytes)
{
    struct cache *last = &hierarchy->level[LEVEL_LL];
    uint64_t end = (address + bytes - 1) >> last->line_shift;
    if (hierarchy->prefetch)
        prefetch(hierarchy, address);
    bool missed = false;
    for (uint64_t line = address >> last->line_shift; line <= end; line++)
        missed |= last->ways == 16
                      ? cache_touch(last, line, ++hierarchy->last_level_clock, 16).missed
                      : touch(hierarchy, last, line).missed;
    return missed;
}

void hierarchy_settle_use(struct hierarchy *hierarchy)
{
    for (int level = 0; level < LEVEL_COUNT && hierarchy->use[level]; level++) {
        const struct cache *cache = &hierarchy->level[level];
        for (size_t slot = 0; slot < (size_t)(cache->set_mask + 1) * cache->stride; slot++)
            if (cache->slots[slot].tag)
                charge_use(hierarchy, level, &hierarchy->use[level][slot]);
    }
}
