#include "collector/simulation.h"

#include "collector/pages.h"
#include "collector/splits.h"

#include <string.h>

enum {
    USE_COUNTERS_START = 2,
    LARGE_SIMULATORS = 4,
    LARGE_SIMULATOR_BYTES = 16 << 20
};

static struct hierarchy_config config;
static struct simulator *shared_simulator;

void simulation_init(void)
{
    if (!settings.site_counters)
        return;
    const struct cache_geometry least = {64, 1, 64};
    const struct cache_geometry *geometries[] = {&settings.i1, &settings.d1, &settings.ll};
    for (int level = 0; level < LEVEL_COUNT; level++) {
        const struct cache_geometry *geometry = settings.cache_sim ? geometries[level] : &least;
        config.level[level].size_bytes = geometry->size_bytes;
        config.level[level].ways = geometry->ways;
        config.level[level].line_bytes = geometry->line_bytes;
    }
    config.line_use = settings.cache_sim && settings.cache_use;
    config.write_back = settings.write_back && !config.line_use;
    config.prefetch = settings.prefetch;
}

static size_t simulator_bytes(void)
{
    return sizeof(struct simulator) + hierarchy_bytes(&config);
}

void simulation_assign(struct track *track)
{
    if (!settings.site_counters)
        return;
    if (shared_simulator) {
        track->simulator = shared_simulator;
        return;
    }
    /* Huge pages make a simulator faster, but cost memory in full: the first few get them. */
    static unsigned count;
    if (track->simulator)
        pages_zero(track->simulator, simulator_bytes());
    else if (count++ < LARGE_SIMULATORS && simulator_bytes() < LARGE_SIMULATOR_BYTES)
        track->simulator = pages_allocate_huge(simulator_bytes());
    else
        track->simulator = pages_allocate(simulator_bytes());
    hierarchy_init(&track->simulator->caches, &config, track->simulator->cache_memory);
    if (settings.serial)
        shared_simulator = track->simulator;
}

void simulation_settle(struct track *track)
{
    if (track->simulator)
        hierarchy_settle_use(&track->simulator->caches);
}

void simulation_empty_caches(struct track *track)
{
    struct simulator *simulator = track->simulator;
    if (!simulator || !simulator->caches.clock)
        return;
    simulation_settle(track);
    memset(simulator->cache_memory, 0, hierarchy_bytes(&config));
    hierarchy_init(&simulator->caches, &config, simulator->cache_memory);
}

void simulation_add_site(struct recording_site site)
{
    uint32_t shortest_line = 1 << SIMULATION_USUAL_LINE_SHIFT;
    for (int level = 0; level < LEVEL_COUNT; level++)
        if (config.level[level].line_bytes < shortest_line)
            shortest_line = config.level[level].line_bytes;
    if (site.kind <= SITE_WRITE && site.bytes > shortest_line)
        site.bytes = (uint8_t)shortest_line;

    session->sites[session->count.sites++] = site;
    session->blocks[session->count.blocks - 1].site_count++;
}

void simulation_add_fetch(uint8_t instruction, int32_t offset, uint8_t length)
{
    static uint64_t last_fetched;
    const struct recording_block *block = &session->blocks[session->count.blocks - 1];
    uint64_t first = block->address + (uint64_t)(int64_t)offset;
    uint64_t last = first + length - 1;
    bool same_line = ((last_fetched ^ first) | (last_fetched ^ last)) < settings.i1.line_bytes;
    if (!block->site_count || !same_line || config.line_use)
        simulation_add_site((struct recording_site){SITE_FETCH, instruction, length, 0, offset});
    last_fetched = last;
}

static uint64_t *counters_of(const struct track *track, uint32_t site)
{
    return &track->site_counts[(size_t)site * settings.site_counters];
}

/* `change` is what each count adds to the event. */
static void book(struct track *track, const struct plan *plan, uint64_t *counter,
                 enum recording_event event, int change)
{
    if (!plan->collecting)
        return;
    ++*counter;
    track->area->totals[settings.column[event]] += (uint64_t)change;
    if (plan->call.is_split)
        splits_add_site(track, current_node(track), counter, 1);
}

void simulation_disable(struct track *track, const struct plan *plan, uint32_t site)
{
    book(track, plan, counters_of(track, site + 1), EVENT_Ir + session->sites[site].kind, -1);
}

static struct hierarchy_owner owner_of(const struct track *track, uint64_t *counters)
{
    struct hierarchy_owner owner = {{[OWNER_INSTRUCTION] = counters + USE_COUNTERS_START}};
    if (settings.stacks)
        owner.counters[OWNER_CALL_PATH] =
            call_tree_edge(track, current_node(track), settings.event_count)->inclusive +
            settings.column[EVENT_AcCost1];
    return owner;
}

static void run_access(struct track *track, const struct plan *plan, uint32_t site, unsigned kind,
                       uint64_t address, uint32_t bytes)
{
    _Static_assert((int)SITE_WRITE == (int)ACCESS_WRITE && EVENT_I1mr + SITE_WRITE == EVENT_D1mw,
                   "sites, accesses and events come in the same order");
    uint64_t *counters = counters_of(track, site);
    if (address < DISABLED_ADDRESS_LIMIT && kind != SITE_FETCH) {
        simulation_disable(track, plan, site);
        return;
    }
    enum hierarchy_outcome outcome =
        hierarchy_access(&track->simulator->caches, (enum hierarchy_access)kind, address, bytes,
                         plan->collecting && settings.cache_use ? owner_of(track, counters)
                                                                : (struct hierarchy_owner){0});
    for (unsigned level = 0; level < outcome; level++)
        book(track, plan, &counters[level], EVENT_I1mr + 3 * level + kind, 1);
}

bool simulation_outcome(const struct recording_exit *exit, uint32_t site)
{
    enum site_outcome outcome =
        session->sites[session->blocks[exit->block].first_site + site].bytes;
    bool branched = exit->kind == EXIT_BRANCH && site + 1 == exit->sites;
    return outcome != TAKEN_NEVER && branched == (outcome == TAKEN_IF_BRANCHED);
}

static void run_branches(struct track *track, uint32_t exit)
{
    const struct recording_exit *taken = &session->exits[exit];
    const struct recording_block *block = &session->blocks[taken->block];
    struct branch_predictor *branches = &track->simulator->branches;
    for (uint32_t i = block->first_site, end = i + taken->sites; i < end; i++) {
        const struct recording_site *site = &session->sites[i];
        uint64_t address = block->address + (uint64_t)(int64_t)site->offset;
        if (site->kind == SITE_INDIRECT && branch_indirect(branches, address, taken->target))
            book(track, &plans[exit], counters_of(track, i), EVENT_Bim, 1);
        if (site->kind != SITE_CONDITIONAL)
            continue;
        if (branch_conditional(branches, address, simulation_outcome(taken, i - block->first_site)))
            book(track, &plans[exit], counters_of(track, i), EVENT_Bcm, 1);
    }
}

void simulation_run(struct track *track, uint32_t exit, const uint64_t *record)
{
    const struct recording_block *block = &session->blocks[session->exits[exit].block];
    for (uint32_t i = block->first_site, end = i + session->exits[exit].sites; i < end; i++) {
        const struct recording_site *site = &session->sites[i];
        uint64_t base = site->word ? record[site->word] : block->address;
        if (site->kind <= SITE_WRITE)
            run_access(track, &plans[exit], i, site->kind, base + (uint64_t)(int64_t)site->offset,
                       site->bytes);
    }
    if (settings.branch_sim)
        run_branches(track, exit);
}
