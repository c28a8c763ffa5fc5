#include "sim/core/memory.h"

enum {
    TAG_BITS = 64 / MEMORY_TAGS_IN_WORD,
    TLB_WAYS = 8,
    LINES_IN_PAGE = 1 << (CORE_PAGE_SHIFT - CORE_LINE_SHIFT),
    ENTRIES_IN_LINE = 8, /* of a page table */
    INDEPENDENT = 8,
    TRAINING_RUN = 2, /* misses that a prefetcher must see before it starts */
};

#define EACH_TAG ((uint64_t)0x0001000100010001)

/* Page tables lie above all of the program's lines. */
#define FIRST_TABLE_LINE ((uint64_t)1 << 58)

struct arena {
    char *start; /* NULL while only the size is wanted */
    size_t used;
};

static void *take(struct arena *arena, size_t bytes)
{
    void *taken = arena->start ? arena->start + arena->used : NULL;
    arena->used += (bytes + 63) / 64 * 64;
    return taken;
}

static uint32_t lines_in(uint32_t kb)
{
    return kb << (10 - CORE_LINE_SHIFT);
}

/* A power of two, so there may be up to twice the ways that were asked for. */
static uint32_t count_sets(uint32_t entries, uint32_t ways)
{
    return entries < ways ? 1 : 1U << (31 - __builtin_clz(entries / ways));
}

static void make_first(struct memory_first *cache, struct arena *arena, uint32_t kb, uint32_t ways)
{
    uint32_t sets = count_sets(lines_in(kb), ways);
    ways = (uint32_t)core_earlier(lines_in(kb) / sets, MEMORY_WORDS * MEMORY_TAGS_IN_WORD);
    struct memory_line *lines = take(arena, (size_t)sets * ways * sizeof *lines);
    struct memory_set *heads = take(arena, sets * sizeof *heads);
    if (cache) {
        cache->lines = lines;
        cache->sets = heads;
        cache->set_mask = sets - 1;
        cache->ways = ways;
    }
}

static struct memory_sets make_sets(struct arena *arena, uint32_t entries, uint32_t ways)
{
    uint32_t sets = count_sets(entries, (uint32_t)core_later(ways, MEMORY_TAGS_IN_WORD));
    uint32_t words = (entries / sets + MEMORY_TAGS_IN_WORD / 2) / MEMORY_TAGS_IN_WORD;
    return (struct memory_sets){take(arena, (size_t)sets * words * sizeof(uint64_t)), sets - 1,
                                words};
}

static struct memory_level make_level(const struct core_model *model, struct memory_sets cache,
                                      uint32_t latency, uint32_t interval, uint32_t stream_interval)
{
    latency = latency > model->d1_latency ? latency - model->d1_latency : 0;
    return (struct memory_level){cache, latency, interval, stream_interval, 0};
}

/* Without a system, only measures. */
static size_t lay_out(struct memory_system *system, const struct core_model *model, void *memory)
{
    struct arena arena = {memory, 0};
    make_first(system ? &system->code : NULL, &arena, model->i1_kb, model->i1_ways);
    make_first(system ? &system->data : NULL, &arena, model->d1_kb, model->d1_ways);
    struct memory_sets l2 = make_sets(&arena, lines_in(model->l2_kb), model->l2_ways);
    struct memory_sets l3 = make_sets(&arena, lines_in(model->l3_kb), model->l3_ways);
    struct memory_sets tlb1 = make_sets(&arena, model->tlb1_entries, TLB_WAYS);
    struct memory_sets tlb2 = make_sets(&arena, model->tlb2_entries, TLB_WAYS);
    if (!system)
        return arena.used;
    system->model = model;
    system->levels[0] =
        make_level(model, l2, model->l2_latency, model->l2_interval, model->l2_stream_interval);
    system->levels[1] =
        make_level(model, l3, model->l3_latency, model->l3_interval, model->l3_stream_interval);
    system->levels[2] = make_level(model, (struct memory_sets){0}, model->memory_latency,
                                   model->memory_interval, model->memory_stream_interval);
    system->tlb1 = tlb1;
    system->tlb2 = tlb2;
    return arena.used;
}

size_t core_memory_bytes(const struct core_model *model)
{
    return lay_out(NULL, model, NULL);
}

void core_memory_init(struct memory_system *system, const struct core_model *model, void *memory)
{
    lay_out(system, model, memory);
}

/* Never 0, which is an empty way's. Two in a set are equal too seldom to matter. */
static uint64_t tag_of(uint64_t number)
{
    uint64_t tag = core_hash(number) >> (64 - TAG_BITS);
    return tag + !tag;
}

/* The lowest bit of the result is the highest of the first tag in the word that is equal. */
static uint64_t find_tag(uint64_t word, uint64_t tag)
{
    uint64_t differences = word ^ tag * EACH_TAG;
    return (differences - EACH_TAG) & ~differences & EACH_TAG << (TAG_BITS - 1);
}

/* Makes the entry the first of its set, and returns whether it was there. */
static inline bool touch(const struct memory_sets *cache, uint32_t index, uint64_t tag)
{
    uint64_t *word = &cache->tags[(size_t)(index & cache->set_mask) * cache->words];
    uint64_t moving = tag;
    for (const uint64_t *end = word + cache->words; word < end; word++) {
        uint64_t found = find_tag(*word, tag);
        uint64_t shifted = *word << TAG_BITS | moving;
        uint64_t younger = found ^ (found - 1);
        moving = *word >> (64 - TAG_BITS);
        *word ^= (*word ^ shifted) & younger;
        if (found)
            return true;
    }
    return false;
}

/* Outer caches go by physical addresses, and the kernel scatters pages. */
static uint32_t physical_line(uint64_t number)
{
    uint64_t frame = core_hash(number / LINES_IN_PAGE);
    frame = core_hash(frame ^ frame >> 32) >> 32;
    return (uint32_t)(frame * LINES_IN_PAGE + number % LINES_IN_PAGE);
}

static struct memory_level *find_level(struct memory_system *system, uint64_t number)
{
    uint32_t physical = physical_line(number);
    struct memory_level *level = system->levels;
    while (level < &system->levels[MEMORY_LEVELS - 1] &&
           !touch(&level->cache, physical, tag_of(number)))
        level++;
    return level;
}

/* Returns when a resource can serve the request. It is booked by the time of dispatch, since
 * requests come in the program's order and one that is issued late must not hold up the rest. */
static uint64_t book(uint64_t *free_at, uint32_t interval, uint64_t dispatched)
{
    uint64_t start = core_later(*free_at, dispatched);
    *free_at = start + interval;
    return start;
}

/* Returns when the physical address is known. */
static uint64_t translate(struct memory_system *system, const struct memory_request *request)
{
    const struct core_model *model = system->model;
    uint64_t page = request->address >> CORE_PAGE_SHIFT;
    if (touch(&system->tlb1, (uint32_t)tag_of(page), tag_of(page)))
        return request->issued;
    if (touch(&system->tlb2, (uint32_t)page, tag_of(page)))
        return request->issued + model->tlb2_latency;
    uint64_t start = book(&system->walker_free_at, model->walk_interval, request->dispatched);
    return core_later(start, request->issued) + model->walk_latency +
           find_level(system, FIRST_TABLE_LINE + page / ENTRIES_IN_LINE)->latency;
}

static uint8_t longer(uint8_t run)
{
    return run + (run < UINT8_MAX);
}

/* An earlier miss, and how many such are under way at once. */
struct precedent {
    uint64_t arrival;
    uint32_t depth;
    uint8_t run;
};

/* A prefetcher runs further ahead as it grows surer. */
static struct precedent prefetched(const struct core_model *model, uint64_t arrival, uint8_t run)
{
    uint64_t depth =
        run < TRAINING_RUN ? 1 : core_earlier(2 * (uint64_t)run, model->prefetch_depth);
    return (struct precedent){arrival, (uint32_t)depth, run};
}

static struct precedent follow_stream(const struct core_model *model, struct memory_first *cache,
                                      uint64_t number)
{
    struct precedent best = {0, 1, 0};
    for (uint64_t neighbour = number - 1; neighbour != number + 3; neighbour += 2) {
        const struct memory_line *line = &cache->lines[*core_memory_guess(cache, neighbour)];
        if (line->number == neighbour && line->run >= best.run)
            best = prefetched(model, line->arrival, longer(line->run));
    }
    return best;
}

static uint64_t magnitude(uint64_t difference)
{
    return core_earlier(difference, -difference);
}

/* In a binary search or a heap, branches choose the next address. */
static bool halves_or_doubles(uint64_t step, uint64_t last_step)
{
    uint64_t shorter = core_earlier(magnitude(step), magnitude(last_step));
    uint64_t further = core_later(magnitude(step), magnitude(last_step));
    return magnitude(further - 2 * shorter) < 2 << CORE_LINE_SHIFT;
}

/* While a mispredicted branch waits for a miss, a real core runs on down the wrong path. That soon
 * rejoins the right one, and starts those of its misses that do not depend on the branch. */
static uint32_t run_ahead(const struct core_model *model, struct memory_stride *stride,
                          const struct memory_request *request, uint64_t step)
{
    bool overlaps = request->issued < stride->arrival;
    if (halves_or_doubles(step, stride->step) ||
        (!overlaps && request->dispatched < stride->arrival))
        stride->independence /= 2;
    else
        stride->independence += overlaps && stride->independence < 2 * INDEPENDENT;
    uint64_t distance = core_later(request->place - stride->place, 1);
    return stride->independence < INDEPENDENT || distance > model->wrong_path
               ? 1
               : model->wrong_path / (uint32_t)distance;
}

static struct precedent follow_stride(const struct core_model *model, struct memory_stride *stride,
                                      const struct memory_request *request)
{
    uint64_t step = request->address - stride->address;
    bool repeats = step == stride->step && magnitude(step) <= model->prefetch_stride;
    stride->run = repeats ? longer(stride->run) : 1;
    struct precedent precedent = prefetched(model, stride->arrival, stride->run);
    if (!repeats)
        precedent.depth = run_ahead(model, stride, request, step);
    stride->step = step;
    stride->address = request->address;
    stride->place = request->place;
    return precedent;
}

/* Few lines can be on their way into one set, which is what makes a stride of 4 KB so slow. */
static uint32_t set_interval(const struct memory_system *system,
                             const struct memory_request *request, const struct memory_level *level)
{
    return request->writes ? system->model->set_store_interval
                           : system->model->set_interval << (level != system->levels);
}

static void time_miss(struct memory_system *system, struct memory_first *cache,
                      const struct memory_request *request, struct memory_set *set,
                      struct memory_line *line)
{
    uint64_t number = request->address >> CORE_LINE_SHIFT;
    struct memory_stride *stride =
        &system->strides[core_hash(request->instruction) >> (64 - MEMORY_STRIDE_BITS)];
    struct precedent stream = follow_stream(system->model, cache, number);
    struct precedent strided =
        cache == &system->data ? follow_stride(system->model, stride, request) : stream;
    struct precedent before = stream.depth >= strided.depth ? stream : strided;

    uint64_t translated = translate(system, request);
    struct memory_level *level = find_level(system, number);
    uint64_t turn =
        book(&level->free_at, stream.depth > 1 ? level->stream_interval : level->interval,
             request->dispatched);
    turn = core_later(
        turn, book(&set->free_at, set_interval(system, request, level), request->dispatched));
    uint64_t arrival = core_later(turn, translated) + level->latency;
    uint64_t delay = arrival - request->issued;
    uint64_t translation = translated - request->issued;
    if (before.depth > 1) {
        uint64_t early = before.arrival + (uint32_t)(translation + level->latency) / before.depth;
        arrival =
            core_earlier(arrival, core_later(early, core_later(turn, system->walker_free_at)));
    }
    *line = (struct memory_line){
        .number = number,
        .arrival = arrival,
        .cause = (uint8_t)(CAUSE_L2 + (level - system->levels)),
        .tlb_share = translation ? (uint8_t)(translation * MEMORY_WHOLE_SHARE / delay) : 0,
        .run = stream.run};
    if (cache == &system->data)
        stride->arrival = arrival;
}

/* Returns NULL if the set lacks the line. */
static struct memory_line *search(const struct memory_set *set, struct memory_line *lines,
                                  uint32_t ways, uint64_t number)
{
    uint64_t found = 0;
#pragma GCC unroll 4
    for (int word = 0; word < MEMORY_WORDS; word++)
        found |= find_tag(set->tags[word], tag_of(number));
    for (uint32_t way = 0; found && way < ways; way++)
        if (lines[way].number == number)
            return &lines[way];
    return NULL;
}

static struct memory_line *replace(struct memory_set *set, struct memory_line *lines, uint32_t ways,
                                   uint64_t number)
{
    uint32_t way = set->hand;
    for (; lines[way].is_used; way = way + 1 < ways ? way + 1 : 0)
        lines[way].is_used = false;
    set->hand = (uint8_t)(way + 1 < ways ? way + 1 : 0);
    uint64_t *word = &set->tags[way / MEMORY_TAGS_IN_WORD];
    unsigned shift = way % MEMORY_TAGS_IN_WORD * TAG_BITS;
    *word = (*word & ~((uint64_t)UINT16_MAX << shift)) | tag_of(number) << shift;
    return &lines[way];
}

struct memory_line *core_memory_fetch(struct memory_system *system, struct memory_first *cache,
                                      const struct memory_request *request)
{
    uint64_t number = request->address >> CORE_LINE_SHIFT;
    struct memory_set *set = &cache->sets[number & cache->set_mask];
    struct memory_line *lines = &cache->lines[(number & cache->set_mask) * cache->ways];
    struct memory_line *line = search(set, lines, cache->ways, number);
    if (!line) {
        line = replace(set, lines, cache->ways, number);
        time_miss(system, cache, request, set, line);
    }
    *core_memory_guess(cache, number) = (uint16_t)(line - cache->lines);
    return line;
}
