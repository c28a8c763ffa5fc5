#include "collector/simulation.h"

#include "collector/pages.h"

#include <string.h>

enum {
    USE_COUNTERS_START = 2
};

struct probe *simulation_probes;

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
    simulation_probes = pages_allocate_dense(RECORDING_SITE_LIMIT * sizeof *simulation_probes);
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
    if (track->simulator)
        pages_zero(track->simulator, simulator_bytes());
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
    uint32_t shortest_line = UINT32_MAX;
    for (int level = 0; level < LEVEL_COUNT; level++)
        if (config.level[level].line_bytes < shortest_line)
            shortest_line = config.level[level].line_bytes;
    if (site.kind <= SITE_WRITE && site.bytes > shortest_line)
        site.bytes = (uint8_t)shortest_line;

    int level = site.kind == SITE_FETCH ? LEVEL_I1 : site.kind <= SITE_WRITE ? LEVEL_D1 : LEVEL_LL;
    uint32_t index = session->count.sites++;
    session->sites[index] = site;
    session->blocks[session->count.blocks - 1].site_count++;
    simulation_probes[index] = (struct probe){site.offset, site.word, (uint8_t)(site.bytes - 1),
                                              (uint16_t)(level * CACHE_INDEX_ENTRIES)};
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

static void book(struct track *track, uint64_t *counter, enum recording_event event,
                 bool collecting)
{
    *counter += collecting;
    track->area->totals[settings.column[event]] += collecting;
}

static void run_access(struct track *track, uint32_t index, uint64_t address, bool collecting)
{
    const struct recording_site *site = &session->sites[index];
    uint64_t *counters = &track->site_counts[(size_t)index * settings.site_counters];
    if (address < DISABLED_ADDRESS_LIMIT && site->kind != SITE_FETCH) {
        counters[settings.site_counters] += collecting;
        track->area->totals[settings.column[EVENT_Ir + site->kind]] -= collecting;
        return;
    }
    _Static_assert((int)SITE_WRITE == (int)ACCESS_WRITE && EVENT_I1mr + SITE_WRITE == EVENT_D1mw,
                   "sites, accesses and events come in the same order");
    enum hierarchy_outcome outcome =
        hierarchy_access(&track->simulator->caches, (enum hierarchy_access)site->kind, address,
                         site->bytes, collecting ? counters + USE_COUNTERS_START : NULL);
    for (unsigned level = 0; level < outcome; level++)
        book(track, &counters[level], EVENT_I1mr + 3 * level + site->kind, collecting);
}

void simulation_run_site(struct track *track, uint32_t exit, uint32_t site, const uint64_t *record,
                         bool collecting)
{
    const struct recording_site *run = &session->sites[site];
    uint64_t address = record[run->word] + (uint64_t)(int64_t)run->offset;
    if (run->kind <= SITE_WRITE) {
        run_access(track, site, address, collecting);
        return;
    }
    const struct recording_exit *taken = &session->exits[exit];
    struct branch_predictor *branches = &track->simulator->branches;
    uint64_t *counter = &track->site_counts[(size_t)site * settings.site_counters];
    if (run->kind == SITE_INDIRECT && branch_indirect(branches, address, taken->target))
        book(track, counter, EVENT_Bim, collecting);
    if (run->kind == SITE_CONDITIONAL) {
        bool branched = taken->kind == EXIT_BRANCH &&
                        site + 1 == session->blocks[taken->block].first_site + taken->sites;
        bool outcome = run->bytes != TAKEN_NEVER && branched == (run->bytes == TAKEN_IF_BRANCHED);
        if (branch_conditional(branches, address, outcome))
            book(track, counter, EVENT_Bcm, collecting);
    }
}
