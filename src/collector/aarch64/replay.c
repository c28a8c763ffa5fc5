#include "collector/replay.h"

#include "collector/aarch64/replay_code.h"
#include "collector/memory/data_uses.h"
#include "collector/pages.h"
#include "collector/replay_arch.h"

enum {
    CODE_BYTES = 128 << 20, /* what a call of a thunk reaches */
    /* Stretches of hot and of cold code take turns. */
    STRETCH_BYTES = 512 << 10,
    SPARE_BYTES = 64 << 10,

    /* The code's frame has a place for each register. */
    FRAME_BYTES = 32 * sizeof(uint64_t),
    THUNKS_LINK = 0,
};

struct replay_code replay_code;

static uint8_t *start; /* of the code, where the way out lies */
static uint8_t *stretches;
static const uint8_t *const *entries;
static const uint8_t *way_in;

/* With the exit in FIRST. Each exit's code ends in a copy, so that each is predicted by itself. */
static void emit_dispatch(void)
{
    emit(HOT, a64_load_indexed(A64_SIZE_64, FIRST, ENTRIES, FIRST));
    emit(HOT, a64_jump_to(FIRST));
}

static void emit_move(uint32_t store, bool loads)
{
    emit(HOT, loads ? a64_as_load(store) : store);
}

static void emit_callers_registers(bool loads)
{
    for (unsigned number = RECORD; number < A64_LINK; number += 2)
        emit_move(a64_store_pair(number, number + 1, A64_SP, number * sizeof(uint64_t)), loads);
}

/* Between their registers and the simulator. */
static void emit_state(bool loads)
{
    emit_move(IN_SIMULATOR(CLOCK, caches.clock), loads);
    emit_move(IN_SIMULATOR(HISTORY, branches.history), loads);
    emit_move(IN_SIMULATOR(MISPREDICTIONS_END, backlog.mispredictions_end), loads);
}

/* Ends a thunk that has set the arguments. */
static void emit_call_of(uint64_t function)
{
    uint32_t keep_link = a64_store(A64_SIZE_64, A64_LINK, A64_SP, THUNKS_LINK);
    emit(HOT, keep_link);
    emit(HOT, IN_SIMULATOR(CLOCK, caches.clock));
    emit_constant(HOT, SECOND, function);
    emit(HOT, a64_call_to(SECOND));
    emit(HOT, a64_as_load(IN_SIMULATOR(CLOCK, caches.clock)));
    emit(HOT, a64_as_load(keep_link));
    emit(HOT, a64_return_to(A64_LINK));
}

static void emit_thunks(void)
{
    replay_code.access_thunk = replay_code.hot.at;
    emit(HOT, a64_move(FIRST, SIMULATOR));
    emit(HOT, a64_keep_bits(ADDRESS, ADDRESS, 0, SIMULATION_ADDRESS_BITS));
    emit(HOT, load_logged_node());
    emit_call_of((uint64_t)backlog_access);

    /* Here the address is the third argument, and the constant the second. */
    replay_code.data_thunk = replay_code.hot.at;
    emit(HOT, a64_keep_bits(SECOND, ADDRESS, 0, SIMULATION_ADDRESS_BITS));
    emit(HOT, a64_move(ADDRESS, CONSTANT));
    emit(HOT, a64_move(CONSTANT, SECOND));
    emit(HOT, a64_move(FIRST, SIMULATOR));
    emit(HOT, load_logged_node());
    emit_call_of((uint64_t)backlog_add_stray);
}

/* All simulators have one layout. */
static void emit_part_of(const struct simulator *simulator, unsigned to, const void *part)
{
    emit_add(HOT, to, SIMULATOR, (int32_t)((const char *)part - (const char *)simulator));
}

/* Returns the first record that is left. */
typedef uint64_t *entry_function(struct simulator *simulator, uint64_t *log);

static void emit_frame(const struct simulator *simulator)
{
    emit_state(false);
    emit(HOT, a64_move(FIRST, RECORD));
    emit_callers_registers(true);
    emit_add(HOT, A64_SP, A64_SP, FRAME_BYTES);
    emit(HOT, a64_return_to(A64_LINK));

    way_in = replay_code.hot.at;
    emit_add(HOT, A64_SP, A64_SP, -FRAME_BYTES);
    emit_callers_registers(false);
    emit(HOT, a64_move(SIMULATOR, FIRST));
    emit(HOT, a64_move(RECORD, ADDRESS));
    emit_state(true);
    const struct cache *data = &simulator->caches.level[LEVEL_D1];
    if (settings.cache_sim) {
        emit_part_of(simulator, HINTS, data->hints);
        emit_part_of(simulator, TAGS, &data->pool.origin->tag);
        emit_part_of(simulator, STAMPS, &data->pool.origin->stamp);
        emit_part_of(simulator, CELLS, data->pool.cells);
    }
    emit_constant(HOT, ENTRIES, (uint64_t)entries);
    emit(HOT, a64_load(A64_SIZE_32, FIRST, RECORD, 0));
    emit_dispatch();
    emit_thunks();
}

static void begin_stretches(uint8_t *place)
{
    replay_code.hot.at = stretches = place;
    replay_code.cold.at = place + STRETCH_BYTES;
}

static bool make_room(void)
{
    if (replay_code.hot.at < stretches + STRETCH_BYTES - SPARE_BYTES &&
        replay_code.cold.at < stretches + 2 * STRETCH_BYTES - SPARE_BYTES)
        return true;
    if (stretches + 4 * STRETCH_BYTES > start + session_room(CODE_BYTES))
        return false;
    begin_stretches(stretches + 2 * STRETCH_BYTES);
    return true;
}

const uint8_t *replay_arch_start(const uint8_t *const *all_entries)
{
    entries = all_entries;
    if (!start)
        start = pages_allocate_code(session_room(CODE_BYTES));
    begin_stretches(start);
    return start;
}

static void emit_next_record(unsigned bytes, bool has_branches)
{
    unsigned step = bytes < A64_PAIR_LIMIT / 2 ? bytes : 0;
    emit_add(HOT, RECORD, RECORD, (int32_t)(bytes - step));
    emit(HOT, a64_step_and_load_32(FIRST, RECORD, step));
    if (has_branches) {
        emit_add(HOT, SECOND, SIMULATOR,
                 offsetof(struct simulator, backlog.mispredictions[BACKLOG_MISPREDICTIONS]));
        emit(HOT, a64_compare(MISPREDICTIONS_END, SECOND));
        emit_branch(HOT, a64_if(A64_NOT_BELOW), emit_branch(COLD, A64_JUMP, start));
    }
    emit_dispatch();
}

const uint8_t *replay_arch_compile(const struct simulator *simulator, const uint64_t *record)
{
    if (simulation_follows_hits() ||
        simulator->caches.level[LEVEL_D1].shape.line_shift != SIMULATION_USUAL_LINE_SHIFT ||
        !make_room())
        return NULL;
    const struct recording_exit *taken = &session->exits[(uint32_t)record[0]];
    const struct recording_block *block = &session->blocks[taken->block];
    struct replay_job job = {.record = record,
                             .exit = taken,
                             .block = block,
                             .sites = &session->sites[block->first_site]};
    probes_begin(&job.plan, &simulator->caches, taken);
    const uint8_t *hot = replay_code.hot.at, *cold = replay_code.cold.at;
    if (hot == start)
        emit_frame(simulator);
    const uint8_t *entry = replay_code.hot.at;
    replay_emit_accesses(&job);
    if (settings.data)
        replay_emit_data(&job);
    emit_next_record(taken->log_words * sizeof(uint64_t), replay_emit_branches(&job));
    emit_make_visible(cold, replay_code.cold.at);
    emit_make_visible(hot, replay_code.hot.at);
    return entry;
}

uint64_t *replay_run(struct track *track, uint64_t *log)
{
    /* This processor may have fetched what lay there before the code was last forgotten. */
    __asm__ volatile("isb" : : : "memory");
    return ((entry_function *)(uintptr_t)way_in)(track->simulator, log);
}
