#include "sim/hierarchy.h"

enum {
    PREFETCH_DISTANCE = 5,
    PAGE_SHIFT = 12,
    HOST_LINE_BYTES = 64,
    LINES_AHEAD = 12, /* the host drops prefetches that come all at once */
    /* Of a last level that gets code of its own. */
    USUAL_WAYS = 16,
    USUAL_LINE_SHIFT = 6
};

static uint32_t set_count(const struct hierarchy_config *config, int level)
{
    return config->level[level].size_bytes / config->level[level].line_bytes /
           config->level[level].ways;
}

static size_t slot_count(const struct hierarchy_config *config, int level)
{
    return (size_t)set_count(config, level) * config->level[level].ways;
}

static struct cache_shape shape_of(const struct hierarchy_config *config, int level)
{
    return (struct cache_shape){set_count(config, level), config->level[level].ways,
                                (uint32_t)__builtin_ctz(config->level[level].line_bytes)};
}

/* Hands out `memory` to the arrays, or only measures if that is NULL. */
static size_t lay_out(struct hierarchy *hierarchy, const struct hierarchy_config *config,
                      char *memory)
{
    size_t used = 0;
#define TAKE(array, count)                                                                         \
    ((array) = memory ? (void *)(memory + used) : NULL,                                            \
     used += ((count) * sizeof *(array) + HOST_LINE_BYTES - 1) & -(size_t)HOST_LINE_BYTES)
    struct cache_pool pool;
    TAKE(pool.origin, 1);
    for (int level = 0; level < LEVEL_LL; level++)
        TAKE(hierarchy->level[level].slots, slot_count(config, level));
    size_t pool_slots = used / sizeof *pool.origin;
    if (pool_slots <= CACHE_MOST_HINTED_SLOTS) {
        TAKE(pool.slot_cells, pool_slots);
        for (int level = 0; level < LEVEL_LL; level++)
            TAKE(hierarchy->level[level].hints, 1 << CACHE_HINT_BITS);
        TAKE(pool.cells, CACHE_CELLS);
        hierarchy->level[LEVEL_I1].pool = hierarchy->level[LEVEL_D1].pool = pool;
    }
    /* Before the large tables, since generated code must reach those of the first levels. */
    for (int level = 0; level < LEVEL_COUNT && config->line_use; level++)
        TAKE(hierarchy->use[level], slot_count(config, level));
    struct cache_shape last = shape_of(config, LEVEL_LL);
    if (last.ways >= RANKED_CACHE_FEWEST_WAYS && last.ways <= RANKED_CACHE_MOST_WAYS) {
        TAKE(hierarchy->last.newest, last.sets);
        TAKE(hierarchy->last.summaries, (size_t)last.sets * 2 * ranked_cache_words(last));
        TAKE(hierarchy->last.tags, slot_count(config, LEVEL_LL) + RANKED_CACHE_LANES);
    } else {
        TAKE(hierarchy->level[LEVEL_LL].slots, slot_count(config, LEVEL_LL));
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
    for (int level = 0; level < LEVEL_COUNT; level++)
        hierarchy->level[level].shape = shape_of(config, level);
    hierarchy->last.shape = shape_of(config, LEVEL_LL);
}

CACHE_INLINE struct cache_touch touch(struct hierarchy *hierarchy, struct cache *cache,
                                      uint64_t line)
{
    uint64_t address = line << cache->shape.line_shift;
    if (cache->slots)
        return cache_touch(cache, address,
                           cache == &hierarchy->level[LEVEL_LL] ? ++hierarchy->last_clock
                                                                : ++hierarchy->clock);
    ranked_cache_announce(&hierarchy->last, address);
    return ranked_cache_touch(&hierarchy->last, address, ranked_cache_words(cache->shape));
}

static bool touch_first_level(struct hierarchy *hierarchy, struct cache *cache, uint64_t first,
                              uint64_t last)
{
    bool missed = touch(hierarchy, cache, first >> cache->shape.line_shift).missed;
    if ((first ^ last) >> cache->shape.line_shift)
        missed |= touch(hierarchy, cache, last >> cache->shape.line_shift).missed;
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
    uint32_t shift = hierarchy->level[LEVEL_LL].shape.line_shift;
    enum hierarchy_outcome outcome = touch_last_line(hierarchy, first >> shift, writes);
    if ((first ^ last) >> shift) {
        enum hierarchy_outcome second = touch_last_line(hierarchy, last >> shift, writes);
        outcome = second > outcome ? second : outcome;
    }
    return outcome;
}

/* From the third consecutive line of a stream, up or down, loads a line further on into LL. */
static void follow_stream(struct hierarchy *hierarchy, uint64_t address)
{
    uint64_t line = address >> hierarchy->level[LEVEL_LL].shape.line_shift;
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

static enum hierarchy_outcome miss_first_level(struct hierarchy *hierarchy, uint64_t first,
                                               uint64_t last, bool writes)
{
    if (hierarchy->prefetch)
        follow_stream(hierarchy, first);
    return touch_last_level(hierarchy, first, last, writes);
}

/* The compiler's own may call a library that uses vector registers. */
static uint32_t count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

static void add_use(const struct hierarchy *hierarchy, int level, const struct line_use *use)
{
    if (!use->owner || !use->accesses)
        return;
    uint64_t *counters = use->owner + (level == LEVEL_LL ? USE_ACCESS_COST_2 : 0);
    uint32_t unused_pieces = count_bits(~use->touched);
    counters[USE_ACCESS_COST_1] += 1000 / use->accesses;
    counters[USE_SPATIAL_LOSS_1] +=
        (unused_pieces << hierarchy->level[level].shape.line_shift) / USE_PIECES;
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
    struct cache_touch touched = touch(hierarchy, cache, first >> cache->shape.line_shift);
    struct line_use *use = &hierarchy->use[level][touched.slot];
    enum hierarchy_outcome outcome = OUTCOME_HIT;
    if (touched.missed) {
        struct cache *below = &hierarchy->level[LEVEL_LL];
        charge_use(hierarchy, level, use);
        struct cache_touch loaded = touch(hierarchy, below, first >> below->shape.line_shift);
        if (loaded.missed) {
            charge_use(hierarchy, LEVEL_LL, &hierarchy->use[LEVEL_LL][loaded.slot]);
            hierarchy->use[LEVEL_LL][loaded.slot].owner = owner;
        }
        *use = (struct line_use){.owner = owner, .last_level = loaded.slot};
        outcome = loaded.missed ? OUTCOME_LAST_MISS : OUTCOME_FIRST_MISS;
    }
    use->touched |= line_use_pieces(first, last, cache->shape.line_shift);
    use->accesses++;
    return outcome;
}

static enum hierarchy_outcome use_lines(struct hierarchy *hierarchy, int level, uint64_t first,
                                        uint64_t last, uint64_t *owner)
{
    uint64_t line_end = first | ((1ULL << hierarchy->level[level].shape.line_shift) - 1);
    if (last <= line_end)
        return use_line(hierarchy, level, first, last, owner);
    enum hierarchy_outcome lower = use_line(hierarchy, level, first, line_end, owner);
    enum hierarchy_outcome upper = use_line(hierarchy, level, line_end + 1, last, owner);
    return upper > lower ? upper : lower;
}

bool hierarchy_will_hit(const struct hierarchy *hierarchy, enum hierarchy_access access,
                        uint64_t address, uint32_t bytes)
{
    const struct cache *cache = &hierarchy->level[access == ACCESS_FETCH ? LEVEL_I1 : LEVEL_D1];
    return cache->hints && cache_hinted(cache, address) && cache_hinted(cache, address + bytes - 1);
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
    return miss_first_level(hierarchy, address, last, writes);
}

static uint64_t last_byte_of(const struct hierarchy_miss *miss)
{
    return miss->address + miss->packed % 256;
}

/* Most lines are the newest of their set already, and which are cannot be predicted. So the others
 * are listed without a branch. */
CACHE_INLINE void access_ranked(struct ranked_cache cache, const struct hierarchy_miss *misses,
                                size_t count, bool *missed, uint32_t words)
{
    uint64_t addresses[2 * HIERARCHY_BATCH];
    uint16_t owners[2 * HIERARCHY_BATCH];
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        missed[i] = false;
        owners[listed] = (uint16_t)i;
        addresses[listed] = misses[i].address;
        listed += ranked_cache_announce(&cache, addresses[listed]);
        owners[listed] = (uint16_t)i;
        addresses[listed] = last_byte_of(&misses[i]);
        listed += ranked_cache_announce(&cache, addresses[listed]);
    }
    for (size_t i = 0; i < listed && i < LINES_AHEAD; i++)
        ranked_cache_prepare(&cache, addresses[i], words);
    for (size_t i = 0; i < listed; i++) {
        if (i + LINES_AHEAD < listed)
            ranked_cache_prepare(&cache, addresses[i + LINES_AHEAD], words);
        missed[owners[i]] |= ranked_cache_touch(&cache, addresses[i], words).missed;
    }
}

void hierarchy_access_last(struct hierarchy *hierarchy, const struct hierarchy_miss *misses,
                           size_t count, bool *missed)
{
    struct ranked_cache last = hierarchy->last;
    if (!last.tags || hierarchy->prefetch) {
        for (size_t i = 0; i < count; i++)
            missed[i] = miss_first_level(hierarchy, misses[i].address, last_byte_of(&misses[i]),
                                         false) == OUTCOME_LAST_MISS;
    } else if (last.shape.ways == USUAL_WAYS && last.shape.line_shift == USUAL_LINE_SHIFT &&
               !(last.shape.sets & (last.shape.sets - 1))) {
        last.shape = (struct cache_shape){last.shape.sets, USUAL_WAYS, USUAL_LINE_SHIFT};
        access_ranked(last, misses, count, missed, ranked_cache_words(last.shape));
    } else {
        access_ranked(last, misses, count, missed, ranked_cache_words(last.shape));
    }
}

void hierarchy_charge_use(struct hierarchy *hierarchy)
{
    for (int level = 0; level < LEVEL_COUNT && hierarchy->use[level]; level++) {
        const struct cache *cache = &hierarchy->level[level];
        for (size_t slot = 0; slot < (size_t)cache->shape.sets * cache->shape.ways; slot++)
            if (hierarchy->use[level][slot].owner || hierarchy->use[level][slot].accesses)
                charge_use(hierarchy, level, &hierarchy->use[level][slot]);
    }
}

void hierarchy_move_owners(struct hierarchy *hierarchy, hierarchy_owner_move *move, void *data,
                           bool charges)
{
    for (int level = 0; level < LEVEL_COUNT && hierarchy->use[level]; level++) {
        const struct cache *cache = &hierarchy->level[level];
        struct line_use *use = hierarchy->use[level];
        for (size_t slot = 0; slot < (size_t)cache->shape.sets * cache->shape.ways; slot++) {
            if (!use[slot].owner)
                continue;
            uint64_t *owner = move(use[slot].owner, data);
            if (!owner && charges)
                add_use(hierarchy, level, &use[slot]);
            use[slot].owner = owner;
        }
    }
}
