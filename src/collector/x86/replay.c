#include "collector/replay.h"

#include "collector/memory/data_uses.h"
#include "collector/pages.h"
#include "collector/x86/replay_code.h"

#include <cpuid.h>

enum {
    HALF_BYTES = 128 << 20, /* for hot code, and as much for cold */
    SPARE_BYTES = 1 << 20,
    RECORDS_BEFORE_CODE = 24,
    /* A lower address would have the same upper bytes in its tag as an empty entry. */
    LOWEST_FIXED = 1 << 16,
};

struct replay_code replay_code;

static uint8_t *start; /* of the code, where the way out lies */
static _Atomic bool is_compiling;
static bool has_bit_fields;

/* For each exit, its code or the way out. */
static const uint8_t **entries;
static uint8_t *records_seen;

static const uint8_t *way_in;

/* Each exit's code ends in a copy, so that the CPU predicts each by itself. */
static void emit_dispatch(void)
{
    x86_load_32(HOT, RAX, logged(0));
    x86_jump_memory(HOT, memory_indexed(ENTRIES, RAX, 3, 0));
}

void replay_emit_constants(void)
{
    x86_move_constant(HOT, ENTRIES, (uint64_t)entries);
    x86_move_constant(HOT, INDEX_BITS, HIERARCHY_INDEX_BITS << 8 | LINE_SHIFT);
}

/* For a function with the arguments of backlog_access, or the first few. */
static const uint8_t *emit_thunk(uint64_t function)
{
    static const uint8_t pushed[] = {STAMPS, ENTRIES, INDEX_BITS, HISTORY, CURSORS};
    const uint8_t *thunk = replay_code.hot.at;
    for (size_t i = 0; i < sizeof pushed; i++)
        x86_push(HOT, pushed[i]);
    x86_lea(HOT, RDI, in_simulator(0));
    x86_move(HOT, RSI, CLOCK);
    x86_move(HOT, RCX, RAX);
    x86_load_32(HOT, R8, logged_node());
    x86_move_constant(HOT, RAX, function);
    x86_call_register(HOT, RAX);
    x86_move(HOT, CLOCK, RAX);
    for (size_t i = sizeof pushed; i--;)
        x86_pop(HOT, pushed[i]);
    x86_return(HOT);
    return thunk;
}

/* Returns the first record that is left. */
typedef uint64_t *entry_function(struct simulator *simulator, uint64_t *log);

static void emit_frame(const struct simulator *simulator)
{
    const struct cache *data = &simulator->caches.level[LEVEL_D1];
    replay_code.tags_offset = (int32_t)offset_in(simulator, data->entry_tags, CACHE_FIRST_ENTRY);
    /* With the return address, these leave the stack so that a thunk's pushes align it. */
    static const uint8_t saved[] = {RBX, RBP, R12, R13, R14};
    x86_store(HOT, IN_SIMULATOR(backlog.mispredictions_end), MISPREDICTIONS_END);
    x86_store(HOT, IN_SIMULATOR(caches.clock), CLOCK);
    if (settings.branch_sim)
        x86_store(HOT, IN_SIMULATOR(branches.history), HISTORY);
    x86_move(HOT, RAX, LOG);
    for (size_t i = sizeof saved; i--;)
        x86_pop(HOT, saved[i]);
    x86_return(HOT);

    way_in = replay_code.hot.at;
    for (size_t i = 0; i < sizeof saved; i++)
        x86_push(HOT, saved[i]);
    x86_lea(HOT, TAGS, memory_at(RDI, replay_code.tags_offset));
    x86_move(HOT, LOG, RSI);
    x86_lea(HOT, STAMPS, in_simulator(offset_in(simulator, data->entry_stamps, CACHE_FIRST_ENTRY)));
    x86_lea(HOT, MISPREDICTIONS_END, IN_SIMULATOR(backlog.mispredictions));
    x86_lea(HOT, MISPREDICTIONS_LIMIT,
            IN_SIMULATOR(backlog.mispredictions[BACKLOG_MISPREDICTIONS]));
    x86_load(HOT, CLOCK, IN_SIMULATOR(caches.clock));
    if (settings.branch_sim)
        x86_load(HOT, HISTORY, IN_SIMULATOR(branches.history));
    if (settings.data)
        replay_emit_data_entry();
    replay_emit_constants();
    emit_dispatch();

    replay_code.full_thunk = emit_thunk((uint64_t)backlog_access);
    const uint8_t *make_room = emit_thunk((uint64_t)backlog_make_room);
    replay_code.access_handler = replay_emit_miss_handler(simulator, LEVEL_D1, make_room);
    replay_code.fetch_handler = replay_emit_miss_handler(simulator, LEVEL_I1, make_room);
    replay_emit_data_thunk();
}

static bool host_has_bit_fields(void)
{
    unsigned ignored = 0;
    unsigned features = 0;
    return __get_cpuid_count(7, 0, &ignored, &features, &ignored, &ignored) && features & bit_BMI;
}

void replay_init(void)
{
    if (!start) {
        entries = pages_allocate_dense(RECORDING_EXIT_LIMIT * sizeof *entries);
        records_seen = pages_allocate(RECORDING_EXIT_LIMIT * sizeof *records_seen);
        start = pages_allocate_code(2 * session_room(HALF_BYTES));
        has_bit_fields = host_has_bit_fields();
    }
    replay_code.hot.at = start;
    replay_code.cold.at = start + session_room(HALF_BYTES);
}

void replay_add_exit(uint32_t exit)
{
    entries[exit] = start;
    records_seen[exit] = 0;
}

static void compile(const struct simulator *simulator, uint32_t exit)
{
    const struct recording_exit *taken = &session->exits[exit];
    const struct recording_block *block = &session->blocks[taken->block];
    struct replay_job job = {.simulator = simulator,
                             .exit = taken,
                             .block = block,
                             .sites = &session->sites[block->first_site]};
    if (replay_code.hot.at == start)
        emit_frame(simulator);
    const uint8_t *entry = replay_code.hot.at;
    replay_emit_accesses(&job);
    if (settings.data)
        replay_emit_data(&job);
    bool has_branches = replay_emit_branches(&job);
    x86_operate(HOT, OPERATION_ADD, LOG, 8 * taken->log_words);
    if (has_branches) {
        x86_compare(HOT, MISPREDICTIONS_END, MISPREDICTIONS_LIMIT);
        x86_jump_if(HOT, CONDITION_NOT_BELOW, start);
    }
    emit_dispatch();
    replay_emit_fetch_misses(&job, HOT);
    __atomic_store_n(&entries[exit], entry, __ATOMIC_RELEASE);
}

/* Whether the backlog can hold the exit's branches, and the comparisons tell its fixed addresses.
 */
static bool suits_exit(uint32_t exit)
{
    const struct recording_block *block = &session->blocks[session->exits[exit].block];
    uint32_t count = session->exits[exit].sites;
    for (const struct recording_site *site = &session->sites[block->first_site],
                                     *end = site + count;
         site < end; site++) {
        uint64_t address = block->address + (uint64_t)(int64_t)site->offset;
        if (site->kind <= SITE_WRITE && !site->word && (address < LOWEST_FIXED || address >> 47))
            return false;
    }
    return count < BACKLOG_RECORD_BRANCHES && data_uses_have_room(count);
}

bool replay_has_code(const struct track *track, uint32_t exit)
{
    if (entries[exit] != start)
        return true;
    if (++records_seen[exit] != RECORDS_BEFORE_CODE || !has_bit_fields ||
        !simulation_has_usual_caches(&track->simulator->caches) || !suits_exit(exit) ||
        atomic_exchange(&is_compiling, true))
        return false;
    if (replay_code.hot.at < start + session_room(HALF_BYTES) - SPARE_BYTES &&
        replay_code.cold.at < start + 2 * session_room(HALF_BYTES) - SPARE_BYTES)
        compile(track->simulator, exit);
    is_compiling = false;
    return entries[exit] != start;
}

uint64_t *replay_run(struct track *track, uint64_t *log)
{
    track->simulator->backlog.track = track;
    log = ((entry_function *)(uintptr_t)way_in)(track->simulator, log);
    backlog_finish(track->simulator);
    return log;
}
