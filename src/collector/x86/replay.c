#include "collector/x86/replay.h"

#include "base/kernel.h"
#include "collector/pages.h"
#include "collector/tally.h"
#include "collector/x86/replay_code.h"

#include <cpuid.h>
#include <sys/mman.h>

enum {
    CODE_BYTES = 512 << 20,
    HOT_BYTES = CODE_BYTES / 2,
    SPARE_BYTES = 1 << 20,
    RECORDS_BEFORE_CODE = 24,
    /* A lower address would have the same upper bytes in its tag as an empty entry. */
    LOWEST_FIXED = 1 << 16,
    MOST_OF_ONE_EVENT = 127,
};

static const uint8_t meter_registers[METER_COUNT] = {IR_DR, DW_BC, MISSES, BCM_BI_BIM};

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

static const uint8_t *emit_thunk(__typeof__(backlog_access) *function)
{
    static const uint8_t pushed[] = {STAMPS, ENTRIES, INDEX_BITS, HISTORY, BCM_BI_BIM};
    const uint8_t *thunk = replay_code.hot.at;
    for (size_t i = 0; i < sizeof pushed; i++)
        x86_push(HOT, pushed[i]);
    x86_store(HOT, IN_SIMULATOR(backlog.calls_end), CALLS_END);
    x86_lea(HOT, RDI, in_simulator(0));
    x86_move(HOT, RSI, RAX);
    x86_move(HOT, RCX, CLOCK);
    x86_move_constant(HOT, RAX, (uint64_t)function);
    x86_call_register(HOT, RAX);
    x86_move(HOT, CLOCK, RAX);
    x86_load(HOT, CALLS_END, IN_SIMULATOR(backlog.calls_end));
    x86_load(HOT, MISSES, IN_SIMULATOR(backlog.meters[METER_MISSES]));
    for (size_t i = sizeof pushed; i--;)
        x86_pop(HOT, pushed[i]);
    x86_return(HOT);
    return thunk;
}

/* Returns the first record that is left. */
typedef uint64_t *entry_function(struct simulator *simulator, uint64_t *log,
                                 struct recording_area *area);

static void emit_frame(const struct simulator *simulator)
{
    const struct cache *data = &simulator->caches.level[LEVEL_D1];
    replay_code.tags_offset = (int32_t)offset_in(simulator, data->entry_tags, CACHE_FIRST_ENTRY);
    /* With the return address, these leave the stack so that a thunk's pushes align it. */
    static const uint8_t saved[] = {RBX, RBP, R12, R13, R14, R15, RAX};
    for (size_t meter = 0; meter < METER_COUNT; meter++)
        x86_store(
            HOT,
            in_simulator(offsetof(struct simulator, backlog.meters) + meter * sizeof(uint64_t)),
            meter_registers[meter]);
    x86_store(HOT, IN_SIMULATOR(backlog.calls_end), CALLS_END);
    x86_store(HOT, IN_SIMULATOR(caches.clock), CLOCK);
    if (settings.branch_sim)
        x86_store(HOT, IN_SIMULATOR(branches.history), HISTORY);
    x86_move(HOT, RAX, LOG);
    for (size_t i = sizeof saved; i--;)
        x86_pop(HOT, saved[i] == RAX ? RCX : saved[i]);
    x86_return(HOT);

    way_in = replay_code.hot.at;
    for (size_t i = 0; i < sizeof saved; i++)
        x86_push(HOT, saved[i]);
    x86_lea(HOT, TAGS, memory_at(RDI, replay_code.tags_offset));
    x86_move(HOT, LOG, RSI);
    x86_move(HOT, AREA, RDX);
    x86_lea(HOT, STAMPS, in_simulator(offset_in(simulator, data->entry_stamps, CACHE_FIRST_ENTRY)));
    for (size_t meter = 0; meter < METER_COUNT; meter++)
        x86_move_constant(HOT, meter_registers[meter], 0);
    x86_load(HOT, CALLS_END, IN_SIMULATOR(backlog.calls_end));
    x86_load(HOT, CLOCK, IN_SIMULATOR(caches.clock));
    if (settings.branch_sim)
        x86_load(HOT, HISTORY, IN_SIMULATOR(branches.history));
    else
        x86_load(HOT, CALLS_LIMIT, IN_SIMULATOR(backlog.calls_limit));
    x86_move_constant(HOT, ENTRIES, (uint64_t)entries);
    x86_move_constant(HOT, INDEX_BITS, HIERARCHY_INDEX_BITS << 8 | LINE_SHIFT);
    emit_dispatch();

    replay_code.access_thunk = emit_thunk(backlog_access);
    replay_code.fetch_thunk = emit_thunk(backlog_fetch);
}

static bool host_has_bit_fields(void)
{
    unsigned ignored = 0;
    unsigned features = 0;
    return __get_cpuid_count(7, 0, &ignored, &features, &ignored, &ignored) && features & bit_BMI;
}

void replay_init(void)
{
    if (!settings.site_counters)
        return;
    if (!start) {
        entries = pages_allocate_dense(RECORDING_EXIT_LIMIT * sizeof *entries);
        records_seen = pages_allocate(RECORDING_EXIT_LIMIT * sizeof *records_seen);
        start = pages_allocate(CODE_BYTES);
        if (KERNEL(SYS_mprotect, start, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC))
            session_fail("cannot make memory executable; allow that in the security policy");
        KERNEL(SYS_madvise, start, CODE_BYTES, MADV_HUGEPAGE);
        has_bit_fields = host_has_bit_fields();
    }
    replay_code.hot.at = start;
    replay_code.cold.at = start + HOT_BYTES;
}

void replay_add_exit(uint32_t exit)
{
    entries[exit] = start;
    records_seen[exit] = 0;
}

static void emit_meter(int meter, uint32_t first, uint32_t second)
{
    if (first || second)
        x86_operate(HOT, OPERATION_ADD, meter, (int32_t)(first | second << METER_SECOND_SHIFT));
}

static void emit_track_count(size_t offset, uint32_t amount)
{
    x86_load(HOT, RAX, IN_SIMULATOR(backlog.track));
    x86_add_constant(HOT, memory_at(RAX, (int32_t)offset), (int32_t)amount);
}

static void emit_counts(uint32_t exit)
{
    const uint16_t *counts = site_plans[exit].counts;
    x86_increment_memory(HOT,
                         memory_at(AREA, (int32_t)(settings.area.exits + exit * sizeof(uint64_t))));
    emit_meter(IR_DR, plans[exit].collected, counts[PLANNED_Dr]);
    emit_meter(DW_BC, counts[PLANNED_Dw], counts[PLANNED_Bc]);
    if (settings.repeatable)
        emit_track_count(offsetof(struct track, instructions_run), plans[exit].executed);
    if (settings.dump_every_blocks)
        emit_track_count(offsetof(struct track, blocks_run), 1);
}

static void emit_call_or_return(uint32_t exit)
{
    for (int meter = 0; meter < METER_COUNT; meter++)
        if (meter != METER_BCM_BI_BIM || settings.branch_sim)
            x86_store(HOT, memory_at(CALLS_END, 8 * meter), meter_registers[meter]);
    x86_store_constant(HOT, false, memory_at(CALLS_END, offsetof(struct backlog_call, plan)),
                       tally_call_word(exit));
    x86_operate(HOT, OPERATION_ADD, CALLS_END, sizeof(struct backlog_call));
}

static void emit_next_record(uint32_t exit)
{
    bool is_event = plans[exit].call.action != ACTION_NONE;
    if (is_event)
        emit_call_or_return(exit);
    x86_operate(HOT, OPERATION_ADD, LOG, 8 * site_plans[exit].log_words);
    if (is_event) {
        if (settings.branch_sim)
            x86_compare_memory(HOT, CALLS_END, IN_SIMULATOR(backlog.calls_limit));
        else
            x86_compare(HOT, CALLS_END, CALLS_LIMIT);
        x86_jump_if(HOT, CONDITION_EQUAL, start);
    }
    emit_dispatch();
}

static void compile(const struct simulator *simulator, uint32_t exit)
{
    const struct recording_exit *taken = &session->exits[exit];
    const struct recording_block *block = &session->blocks[taken->block];
    struct replay_job job = {.simulator = simulator,
                             .exit = taken,
                             .block = block,
                             .sites = &session->sites[block->first_site],
                             .collecting = plans[exit].collecting};
    if (replay_code.hot.at == start)
        emit_frame(simulator);
    const uint8_t *entry = replay_code.hot.at;
    emit_counts(exit);
    replay_emit_accesses(&job);
    replay_emit_branches(&job);
    emit_next_record(exit);
    replay_emit_fetch_misses(&job, HOT);
    __atomic_store_n(&entries[exit], entry, __ATOMIC_RELEASE);
}

static bool suits_caches(const struct hierarchy *caches)
{
    for (int level = LEVEL_I1; level <= LEVEL_D1; level++) {
        const struct cache *cache = &caches->level[level];
        if (cache->index_mask != (1 << HIERARCHY_INDEX_BITS) - 1 ||
            cache->line_shift != LINE_SHIFT || !cache->set_mask)
            return !settings.cache_sim;
    }
    return true;
}

/* Whether the meters can hold the exit's events, and the comparisons tell its fixed addresses. */
static bool suits_exit(uint32_t exit)
{
    const struct site_plan *plan = &site_plans[exit];
    const struct recording_block *block = &session->blocks[session->exits[exit].block];
    uint32_t count = session->exits[exit].sites;
    for (const struct recording_site *site = &session->sites[block->first_site],
                                     *end = site + count;
         site < end; site++) {
        uint64_t address = block->address + (uint64_t)(int64_t)site->offset;
        if (site->kind <= SITE_WRITE && !site->word && (address < LOWEST_FIXED || address >> 47))
            return false;
    }
    return count <= MOST_OF_ONE_EVENT && !plan->counts[PLANNED_Ge] &&
           !plan->counts[PLANNED_sysCount] &&
           (!settings.cache_sim || count <= BACKLOG_SITES_FOR_WORD * (uint32_t)plan->log_words);
}

bool replay_has_code(const struct track *track, uint32_t exit)
{
    if (entries[exit] != start)
        return true;
    if (++records_seen[exit] != RECORDS_BEFORE_CODE || plans[exit].call.is_split ||
        !has_bit_fields || !suits_caches(&track->simulator->caches) || !suits_exit(exit) ||
        atomic_exchange(&is_compiling, true))
        return false;
    if (replay_code.hot.at < start + HOT_BYTES - SPARE_BYTES &&
        replay_code.cold.at < start + CODE_BYTES - SPARE_BYTES)
        compile(track->simulator, exit);
    is_compiling = false;
    return entries[exit] != start;
}

uint64_t *replay_run(struct track *track, uint64_t *log)
{
    backlog_begin(track);
    log = ((entry_function *)(uintptr_t)way_in)(track->simulator, log, track->area);
    backlog_finish(track);
    return log;
}
