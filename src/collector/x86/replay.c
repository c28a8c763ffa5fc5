#include "collector/replay.h"

#include "collector/pages.h"
#include "collector/replay_arch.h"
#include "collector/x86/replay_code.h"

#include <cpuid.h>

enum {
    HALF_BYTES = 128 << 20, /* for hot code, and as much for cold */
    SPARE_BYTES = 1 << 20,
};

struct replay_code replay_code;

static uint8_t *start; /* of the code, where the way out lies */
static bool has_bit_fields;

static const uint8_t *const *entries;
static const uint8_t *way_in;

/* Each exit's code ends in a copy, so that the CPU predicts each by itself. */
static void emit_dispatch(void)
{
    x86_load_32(HOT, RAX, logged(0));
    x86_jump_memory(HOT, memory_indexed(ENTRIES, RAX, 3, 0));
}

void replay_emit_hint_bits(void)
{
    x86_move_constant(HOT, HINT_BITS, CACHE_HINT_BITS << 8 | replay_code.line_shift);
}

/* Between their registers and the simulator, where C expects them. */
static void emit_state_move(bool loads)
{
    const struct {
        int number;
        struct memory place;
    } state[] = {{CLOCK, IN_SIMULATOR(caches.clock)},
                 {MISSES_END, IN_SIMULATOR(backlog.misses_end)}};
    for (size_t i = 0; i < sizeof state / sizeof *state; i++) {
        if (loads)
            x86_load(HOT, state[i].number, state[i].place);
        else
            x86_store(HOT, state[i].place, state[i].number);
    }
}

/* Calls a function of C, with as many as it takes of the arguments of backlog_access. */
static const uint8_t *emit_thunk(uint64_t function)
{
    static const uint8_t pushed[] = {HINTS, HINT_BITS, HISTORY, CURSORS};
    const uint8_t *thunk = replay_code.hot.at;
    for (size_t i = 0; i < sizeof pushed; i++)
        x86_push(HOT, pushed[i]);
    emit_state_move(false);
    x86_lea(HOT, RDI, in_simulator(0));
    x86_move(HOT, RSI, RAX);
    x86_load_32(HOT, RCX, logged_node());
    x86_move_constant(HOT, RAX, function);
    x86_call_register(HOT, RAX);
    emit_state_move(true);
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
    replay_code.origin_offset = (int32_t)((char *)data->pool.origin - (const char *)simulator);
    replay_code.line_shift = (uint8_t)data->shape.line_shift;
    replay_code.line_bytes = 1 << replay_code.line_shift;
    /* With the return address, these leave the stack so that a thunk's pushes align it. */
    static const uint8_t saved[] = {RBX, RBP, R12, R13, R14, R15};
    x86_lea(HOT, RAX, next_misprediction());
    x86_store(HOT, IN_SIMULATOR(backlog.mispredictions_end), RAX);
    x86_store(HOT, IN_SIMULATOR(branches.history), HISTORY);
    emit_state_move(false);
    x86_move(HOT, RAX, LOG);
    for (size_t i = sizeof saved; i--;)
        x86_pop(HOT, saved[i]);
    x86_return(HOT);

    way_in = replay_code.hot.at;
    for (size_t i = 0; i < sizeof saved; i++)
        x86_push(HOT, saved[i]);
    x86_lea(HOT, ORIGIN, memory_at(RDI, replay_code.origin_offset));
    x86_move(HOT, LOG, RSI);
    x86_lea(HOT, HINTS, part_of(simulator, data->hints, NO_REGISTER, 0));
    x86_load(HOT, MISPREDICTIONS, IN_SIMULATOR(backlog.mispredictions_end));
    x86_lea(HOT, RAX, IN_SIMULATOR(backlog.mispredictions));
    x86_operate_on(HOT, OPERATION_SUBTRACT, MISPREDICTIONS, RAX);
    x86_shift_right(HOT, true, MISPREDICTIONS, 3);
    x86_load(HOT, CURSORS, IN_SIMULATOR(backlog.cursors));
    x86_load(HOT, HISTORY, IN_SIMULATOR(branches.history));
    emit_state_move(true);
    x86_move_constant(HOT, ENTRIES, (uint64_t)entries);
    replay_emit_hint_bits();
    emit_dispatch();

    replay_code.full_thunk =
        emit_thunk((uint64_t)(simulation_follows_hits() ? simulation_access : backlog_access));
    const uint8_t *make_room = emit_thunk((uint64_t)backlog_book_misses);
    replay_code.hint_handler = replay_emit_miss_handler(simulator, LEVEL_D1, false, make_room);
    for (int level = 0; level < LEVEL_LL; level++)
        replay_code.cell_handlers[level] =
            replay_emit_miss_handler(simulator, level, true, make_room);
    replay_emit_stray_handler(emit_thunk((uint64_t)backlog_find_data));
}

static bool host_has_bit_fields(void)
{
    unsigned ignored = 0;
    unsigned features = 0;
    return __get_cpuid_count(7, 0, &ignored, &features, &ignored, &ignored) && features & bit_BMI;
}

const uint8_t *replay_arch_start(const uint8_t *const *all_entries)
{
    if (!start) {
        entries = all_entries;
        start = pages_allocate_code(2 * session_room(HALF_BYTES));
        has_bit_fields = host_has_bit_fields();
    }
    replay_forget_links();
    replay_code.hot.at = start;
    replay_code.cold.at = start + session_room(HALF_BYTES);
    return start;
}

static void emit_record(struct replay_job *job)
{
    if (simulation_follows_hits())
        replay_emit_uses(job);
    else
        replay_emit_accesses(job);
    if (settings.data)
        replay_emit_data(job);
    bool has_branches = replay_emit_branches(job);
    x86_operate(HOT, OPERATION_ADD, LOG, 8 * job->exit->log_words);
    if (has_branches) {
        x86_operate(HOT, OPERATION_COMPARE, MISPREDICTIONS, BACKLOG_MISPREDICTIONS);
        x86_jump_for_good(HOT, CONDITION_NOT_BELOW, start);
    }
}

/* From its second round on, a loop of one block needs no look-up of its own lines.
 *     cmp dword [log], exit; jne dispatch
 *     again: ...
 *     cmp dword [log], exit; je again */
static void emit_further_rounds(struct replay_job *job, uint32_t exit)
{
    x86_compare_constant(HOT, logged(0), sizeof exit, exit);
    uint8_t *leaves = x86_jump_if(HOT, CONDITION_NOT_EQUAL, start);
    const uint8_t *again = replay_code.hot.at;
    probes_begin_loop(&job->plan);
    emit_record(job);
    x86_compare_constant(HOT, logged(0), sizeof exit, exit);
    x86_jump_for_good(HOT, CONDITION_EQUAL, again);
    x86_retarget(leaves, replay_code.hot.at);
}

static bool has_room(void)
{
    return replay_code.hot.at < start + session_room(HALF_BYTES) - SPARE_BYTES &&
           replay_code.cold.at < start + 2 * session_room(HALF_BYTES) - SPARE_BYTES;
}

const uint8_t *replay_arch_compile(const struct simulator *simulator, const uint64_t *record)
{
    if (!has_bit_fields || !has_room())
        return NULL;
    uint32_t exit = (uint32_t)record[0];
    const struct recording_exit *taken = &session->exits[exit];
    uint32_t successor = (uint32_t)record[taken->log_words];
    const struct recording_block *block = &session->blocks[taken->block];
    struct replay_job job = {.simulator = simulator,
                             .record = record,
                             .exit = taken,
                             .block = block,
                             .sites = &session->sites[block->first_site]};
    if (replay_code.hot.at == start)
        emit_frame(simulator);
    const uint8_t *entry = replay_code.hot.at;
    probes_begin(&job.plan, &simulator->caches, taken);
    emit_record(&job);
    if (taken->target == block->address && !simulation_follows_hits())
        emit_further_rounds(&job, exit);
    else if (successor && taken->target)
        replay_emit_link(&job, successor);
    emit_dispatch();
    replay_emit_fetch_misses(&job);
    replay_connect_links(&job, entry);
    return entry;
}

uint64_t *replay_run(struct track *track, uint64_t *log)
{
    return ((entry_function *)(uintptr_t)way_in)(track->simulator, log);
}
