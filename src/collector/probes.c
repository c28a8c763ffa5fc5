#include "collector/probes.h"

enum {
    UNKNOWN_WORD = UINT8_MAX + 1
};

static struct table cells;

uint32_t probes_cell(int level, uint64_t line)
{
    uint32_t *cell = table_slot(&cells, line, (uint32_t)level);
    return *cell ? *cell : (*cell = cells.count);
}

bool probes_have_cells(const struct recording_exit *exit)
{
    return cells.count + 2U * exit->sites < CACHE_CELLS;
}

static void forget(struct recent_lines *recent)
{
    recent->ranges[0] = (struct recent_range){0, 0, UNKNOWN_WORD, true};
    recent->count = 1;
}

void probes_begin(struct probe_plan *plan, const struct hierarchy *caches,
                  const struct recording_exit *exit)
{
    const struct recording_block *block = &session->blocks[exit->block];
    plan->caches = caches;
    plan->block_address = block->address;
    plan->first_site = plan->next_site = block->first_site;
    plan->end_site = block->first_site + exit->sites;
    forget(&plan->recent[LEVEL_I1]);
    forget(&plan->recent[LEVEL_D1]);
}

/* Fetches are the same in every round. If they all need no look-up, that stays so. */
void probes_begin_loop(struct probe_plan *plan)
{
    plan->next_site = plan->first_site;
    forget(&plan->recent[LEVEL_D1]);
    struct probe_plan trial = *plan;
    for (struct probe probe; probes_next(&trial, &probe);)
        if (probe.level == LEVEL_I1)
            forget(&plan->recent[LEVEL_I1]);
}

static int64_t lesser(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

static int64_t greater(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

static int64_t line_bytes(const struct probe_plan *plan)
{
    return 1 << plan->caches->level[LEVEL_D1].shape.line_shift;
}

static bool is_recent(const struct recent_lines *recent, uint8_t word, int64_t low, int64_t high)
{
    for (const struct recent_range *at = recent->ranges; at < recent->ranges + recent->count; at++)
        if (at->word == word && at->low <= low && high <= at->high)
            return true;
    return false;
}

bool probes_have_fetched(const struct probe_plan *plan, uint64_t address)
{
    return is_recent(&plan->recent[LEVEL_I1], 0, (int64_t)address, (int64_t)address);
}

/* Whether two might hold different lines of one set. A range of word 0 is one whole line. */
static bool may_compete(const struct recent_range *one, const struct recent_range *other,
                        struct cache_shape shape)
{
    if (one->word != other->word)
        return true;
    if (!one->word)
        return cache_set(shape, (uint64_t)one->low) == cache_set(shape, (uint64_t)other->low);
    return greater(one->high, other->high) - lesser(one->low, other->low) >
           (int64_t)(shape.sets - 1) << shape.line_shift;
}

static void remember(struct probe_plan *plan, struct probe *probe, struct recent_range range)
{
    struct recent_lines *recent = &plan->recent[probe->level];
    unsigned kept = 0;
    for (unsigned i = 0; i < recent->count; i++) {
        const struct recent_range *known = &recent->ranges[i];
        bool makes_room = !i && recent->count == PROBES_REMEMBERED;
        if (makes_room || may_compete(known, &range, plan->caches->level[probe->level].shape))
            probe->ticks |= known->has_clock;
        else
            recent->ranges[kept++] = *known;
    }
    recent->ranges[kept] = range;
    recent->count = kept + 1;
}

static void stamp(struct probe_plan *plan, const struct probe *probe, unsigned newest)
{
    for (int level = 0; level < LEVEL_LL; level++) {
        struct recent_lines *recent = &plan->recent[level];
        for (unsigned i = 0; i < recent->count; i++)
            recent->ranges[i].has_clock = (recent->ranges[i].has_clock && !probe->ticks) ||
                                          (level == probe->level && i + newest >= recent->count);
    }
}

static bool plan_fixed(struct probe_plan *plan, struct probe *probe)
{
    const struct recent_lines *recent = &plan->recent[probe->level];
    probe->low += (int64_t)plan->block_address;
    probe->high += (int64_t)plan->block_address;
    bool needs_low = !is_recent(recent, 0, probe->low, probe->low);
    bool needs_high = !is_recent(recent, 0, probe->high, probe->high);
    if (!needs_low && !needs_high)
        return false;
    probe->low = needs_low ? probe->low : probe->high;
    probe->high = needs_high ? probe->high : probe->low;
    unsigned lines = 0;
    for (int64_t line = probe->low & -line_bytes(plan); line <= probe->high;
         line += line_bytes(plan), lines++)
        remember(plan, probe, (struct recent_range){line, line + line_bytes(plan) - 1, 0, false});
    stamp(plan, probe, lines);
    return true;
}

/* A fetch ends a run, since misses must reach the last level in their order. */
static bool plan_run(struct probe_plan *plan, struct probe *probe)
{
    if (is_recent(&plan->recent[LEVEL_D1], probe->word, probe->low, probe->high))
        return false;
    for (uint32_t next = probe->end_site; next < plan->end_site; next++) {
        const struct recording_site *site = &session->sites[next];
        if (site->kind > SITE_WRITE)
            continue;
        int64_t low = lesser(probe->low, site->offset);
        int64_t high = greater(probe->high, (int64_t)site->offset + site->bytes - 1);
        if (site->word != probe->word || high - low > line_bytes(plan))
            break;
        probe->low = low;
        probe->high = high;
        plan->next_site = probe->end_site = next + 1;
    }
    remember(plan, probe, (struct recent_range){probe->low, probe->high, probe->word, false});
    stamp(plan, probe, 1);
    return true;
}

bool probes_next(struct probe_plan *plan, struct probe *probe)
{
    while (plan->next_site < plan->end_site) {
        uint32_t index = plan->next_site++;
        const struct recording_site *site = &session->sites[index];
        if (site->kind > SITE_WRITE)
            continue;
        *probe = (struct probe){.low = site->offset,
                                .high = (int64_t)site->offset + site->bytes - 1,
                                .first_site = index,
                                .end_site = index + 1,
                                .level = site->kind == SITE_FETCH ? LEVEL_I1 : LEVEL_D1,
                                .word = site->word};
        if (site->word ? plan_run(plan, probe) : plan_fixed(plan, probe))
            return true;
    }
    return false;
}
