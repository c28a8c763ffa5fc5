#include "collector/simulation.h"

#include "collector/bookings.h"
#include "collector/cycles.h"
#include "collector/log_queue.h"
#include "collector/memory/data_map.h"
#include "collector/memory/data_uses.h"
#include "collector/pages.h"
#include "collector/replay.h"
#include "collector/rounds.h"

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
    replay_init();
    data_uses_init();
    if (settings.cycles)
        cycles_init();
    simulation_add_exit(0);
}

void simulation_add_exit(uint32_t exit)
{
    replay_add_exit(exit);
    if (settings.cycles)
        cycles_add_exit(exit);
}

static size_t simulator_bytes(void)
{
    return sizeof(struct simulator) + hierarchy_bytes(&config);
}

void simulation_assign(struct track *track)
{
    if (!settings.site_counters)
        return;
    if (settings.cycles)
        cycles_assign(track);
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

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is hierarchy_owner_move. */
static uint64_t *unless_in_area(uint64_t *owner, void *area)
{
    return area && (uint64_t)owner - (uint64_t)area >= settings.area.bytes ? owner : NULL;
}

void simulation_disown(struct track *track)
{
    if (track->simulator)
        hierarchy_move_owners(&track->simulator->caches, unless_in_area, NULL, false);
}

/* Lines that were loaded before the counts were zeroed are no part of what is measured. */
static void notice_zeroing(const struct track *track)
{
    if (!config.line_use || !track->area->was_zeroed)
        return;
    track->area->was_zeroed = false;
    hierarchy_move_owners(&track->simulator->caches, unless_in_area, track->area, false);
}

void simulation_settle(struct track *track)
{
    log_queue_finish(track);
    cycles_book(track);
    notice_zeroing(track);
}

void simulation_charge_use(struct track *track)
{
    simulation_settle(track);
    if (track->simulator)
        hierarchy_charge_use(&track->simulator->caches);
}

void simulation_move_owners(struct track *track, hierarchy_owner_move *move, void *data)
{
    if (track->simulator)
        hierarchy_move_owners(&track->simulator->caches, move, data, true);
}

static void clear_caches(struct simulator *simulator)
{
    memset(simulator->cache_memory, 0, hierarchy_bytes(&config));
    hierarchy_init(&simulator->caches, &config, simulator->cache_memory);
}

void simulation_empty_caches(struct track *track)
{
    struct simulator *simulator = track->simulator;
    log_queue_finish(track);
    cycles_reset(track);
    if (!simulator || !simulator->caches.clock)
        return;
    simulation_charge_use(track);
    clear_caches(simulator);
}

void simulation_recover(struct track *track)
{
    bundles_recover(track);
    clear_caches(track->simulator);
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

bool simulation_follows_hits(void)
{
    return config.line_use || config.write_back;
}

void simulation_access(struct simulator *simulator, uint64_t address, uint64_t packed,
                       uint32_t node)
{
    _Static_assert((int)SITE_WRITE == (int)ACCESS_WRITE, "sites and accesses have one order");
    union packed_access access = {.bits = (uint32_t)packed};
    if (!simulation_follows_hits() || (access.is_data && address < DISABLED_ADDRESS_LIMIT)) {
        backlog_access(simulator, address, packed, node);
        return;
    }
    struct track *track = simulator->backlog.track;
    uint32_t site = access.site, bytes = access.last_byte + 1U;
    enum hierarchy_access kind = session->sites[site].kind;
    node = simulation_node(track, node);
    bool may_load =
        config.line_use && !hierarchy_will_hit(&simulator->caches, kind, address, bytes);
    uint64_t *counters = may_load ? bookings_counters(track, node, site) : NULL;
    enum hierarchy_outcome outcome = hierarchy_access(
        &simulator->caches, kind, address, bytes, counters ? counters + USE_COUNTERS_START : NULL);
    if (outcome && !counters)
        counters = bookings_counters(track, node, site);
    for (unsigned level = 0; level < outcome; level++)
        counters[level]++;
    if (!settings.data || !access.is_data || !outcome)
        return;
    uint64_t *last_misses = data_uses_add_miss(track->data_uses, node, site, address);
    if (last_misses)
        *last_misses += outcome >= OUTCOME_LAST_MISS;
}

static void run_access(struct track *track, uint32_t node, uint32_t exit, uint32_t site,
                       uint64_t address)
{
    if (settings.data && session->sites[site].kind != SITE_FETCH &&
        address >= DISABLED_ADDRESS_LIMIT)
        data_uses_add_access(track->data_uses, simulation_node(track, node), exit, site, address);
    simulation_access(track->simulator, address, backlog_pack(site), node);
}

bool simulation_outcome(const struct recording_exit *exit, uint32_t site)
{
    enum site_outcome outcome =
        session->sites[session->blocks[exit->block].first_site + site].bytes;
    bool branched = exit->kind == EXIT_BRANCH && site + 1 == exit->sites;
    return outcome != TAKEN_NEVER && branched == (outcome == TAKEN_IF_BRANCHED);
}

static bool is_mispredicted(const struct track *track, const struct recording_exit *exit,
                            uint32_t index, uint64_t address)
{
    struct branch_predictor *branches = &track->simulator->branches;
    uint8_t kind = session->sites[session->blocks[exit->block].first_site + index].kind;
    if (kind == SITE_INDIRECT)
        return branch_indirect(branches, address, exit->target);
    return kind == SITE_CONDITIONAL &&
           branch_conditional(branches, address, simulation_outcome(exit, index));
}

static void run_sites(struct track *track, const uint64_t *record)
{
    const struct recording_exit *exit = &session->exits[(uint32_t)record[0]];
    const struct recording_block *block = &session->blocks[exit->block];
    uint32_t node = (uint32_t)(record[0] >> 32);
    if (exit->kind == EXIT_ROUNDS) {
        rounds_run(track, record);
        return;
    }
    for (uint32_t i = 0; i < exit->sites; i++) {
        const struct recording_site *site = &session->sites[block->first_site + i];
        uint64_t base = site->word ? record[site->word] : block->address;
        uint64_t address = base + (uint64_t)(int64_t)site->offset;
        if (site->kind <= SITE_WRITE)
            run_access(track, node, (uint32_t)record[0], block->first_site + i,
                       simulation_untagged(address));
        else if (is_mispredicted(track, exit, i, address))
            backlog_add_misprediction(track->simulator, block->first_site + i, node);
    }
}

static void begin_records(struct track *track)
{
    notice_zeroing(track);
    if (settings.data)
        data_uses_begin(track);
    backlog_begin(&track->simulator->backlog, track);
}

static void end_records(struct simulator *simulator)
{
    backlog_book_misses(simulator);
    backlog_book_mispredictions(simulator);
}

void simulation_run(struct track *track, const uint64_t *record)
{
    if (settings.cycles)
        cycles_follow(track, record, record + 1);
    begin_records(track);
    run_sites(track, record);
    end_records(track->simulator);
}

bool simulation_has_usual_caches(const struct hierarchy *caches)
{
    struct cache_shape code = caches->level[LEVEL_I1].shape, data = caches->level[LEVEL_D1].shape;
    return !settings.cache_sim ||
           (caches->level[LEVEL_D1].hints && code.sets > 1 && data.sets > 1 &&
            code.line_shift == data.line_shift && data.line_shift <= SIMULATION_LONGEST_LINE_SHIFT);
}

void simulation_follow(struct track *track, uint64_t *log, uint64_t *end)
{
    if (settings.cycles)
        cycles_follow(track, log, end);
    if (log == end || !(settings.cache_sim || settings.branch_sim))
        return;
    struct backlog *backlog = &track->simulator->backlog;
    begin_records(track);
    /* Exit 0 never gets code, so it stops a replay. */
    uint64_t displaced = *end;
    if (displaced)
        *end = 0;
    while (log < end) {
        if (!(uint32_t)log[0]) {
            backlog_find_data(track->simulator);
            log = data_map_follow(log);
            data_uses_follow_changes(track->data_uses);
        } else if (replay_has_code(track, log)) {
            log = replay_run(track, log);
            if (backlog_has_mispredictions_due(backlog))
                backlog_book_mispredictions(track->simulator);
        } else {
            run_sites(track, log);
            log += session->exits[(uint32_t)log[0]].log_words;
        }
    }
    if (displaced)
        *end = displaced;
    end_records(track->simulator);
}
