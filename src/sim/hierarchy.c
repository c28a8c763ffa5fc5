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

static uint32_t slot_count(const struct hierarchy_config *config, int level)
{
    return config->level[level].size_bytes / config->level[level].line_bytes;
}

static size_t all_slots(const struct hierarchy_config *config)
{
    return (size_t)slot_count(config, LEVEL_I1) + slot_count(config, LEVEL_D1) +
           slot_count(config, LEVEL_LL);
}

size_t hierarchy_bytes(const struct hierarchy_config *config)
{
    size_t slot_bytes = 2 * sizeof(uint64_t) + (config->line_use ? sizeof(struct line_use) : 0);
    return sizeof(uint64_t) * 3 * CACHE_INDEX_ENTRIES + all_slots(config) * slot_bytes +
           slot_count(config, LEVEL_LL);
}

static bool can_probe(const struct hierarchy_config *config)
{
    return !config->write_back && !config->line_use &&
           config->level[LEVEL_I1].line_bytes == config->level[LEVEL_D1].line_bytes &&
           slot_count(config, LEVEL_I1) + slot_count(config, LEVEL_D1) <= 1U << CACHE_SLOT_BITS;
}

void hierarchy_init(struct hierarchy *hierarchy, const struct hierarchy_config *config,
                    void *memory)
{
    uint64_t *index = memory;
    uint64_t *stamps = index + (size_t)3 * CACHE_INDEX_ENTRIES;
    uint64_t *tags = stamps + all_slots(config);
    struct line_use *use = (struct line_use *)(tags + all_slots(config));
    *hierarchy = (struct hierarchy){
        .probe_index = can_probe(config) ? index : NULL,
        .probe_stamps = stamps,
        .write_back = config->write_back,
        .prefetch = config->prefetch,
        .dirty = (bool *)(use + (config->line_use ? all_slots(config) : 0)),
    };
    uint32_t slot_base = 0;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        uint64_t *level_index = index + (size_t)level * CACHE_INDEX_ENTRIES;
        cache_init_index(level_index);
        hierarchy->level[level] = (struct cache){
            .tags = tags + slot_base,
            .stamps = stamps + slot_base,
            .index = level != LEVEL_LL && can_probe(config) ? level_index : NULL,
            .set_mask = slot_count(config, level) / config->level[level].ways - 1,
            .ways = config->level[level].ways,
            .line_shift = (uint32_t)__builtin_ctz(config->level[level].line_bytes),
            .slot_base = slot_base,
        };
        hierarchy->use[level] = config->line_use ? use + slot_base : NULL;
        slot_base += slot_count(config, level);
    }
}

static bool touch_first_level(struct hierarchy *hierarchy, struct cache *cache, uint64_t first,
                              uint64_t last)
{
    bool missed = cache_touch(cache, first >> cache->line_shift, ++hierarchy->clock).missed;
    if ((first ^ last) >> cache->line_shift)
        missed |= cache_touch(cache, last >> cache->line_shift, ++hierarchy->clock).missed;
    return missed;
}

static enum hierarchy_outcome touch_last_line(struct hierarchy *hierarchy, uint64_t line,
                                              bool writes)
{
    struct cache_touch touch = cache_touch(&hierarchy->level[LEVEL_LL], line, ++hierarchy->clock);
    enum hierarchy_outcome outcome = touch.missed ? OUTCOME_LAST_MISS : OUTCOME_FIRST_MISS;
    if (hierarchy->write_back) {
        bool *dirty = &hierarchy->dirty[touch.slot];
        if (touch.missed && *dirty)
            outcome = OUTCOME_WRITE_BACK;
        *dirty = writes || (*dirty && !touch.missed);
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
    struct cache_touch touch = cache_touch(cache, first >> cache->line_shift, ++hierarchy->clock);
    struct line_use *use = &hierarchy->use[level][touch.slot];
    enum hierarchy_outcome outcome = OUTCOME_HIT;
    if (touch.missed) {
        struct cache *below = &hierarchy->level[LEVEL_LL];
        charge_use(hierarchy, level, use);
        struct cache_touch loaded =
            cache_touch(below, first >> below->line_shift, ++hierarchy->clock);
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

void hierarchy_settle_use(struct hierarchy *hierarchy)
{
    for (int level = 0; level < LEVEL_COUNT && hierarchy->use[level]; level++) {
        const struct cache *cache = &hierarchy->level[level];
        for (size_t slot = 0; slot < (size_t)(cache->set_mask + 1) * cache->ways; slot++)
            if (cache->tags[slot])
                charge_use(hierarchy, level, &hierarchy->use[level][slot]);
    }
}
