#include "collector/x86/replay.h"

#include "collector/kernel.h"
#include "collector/pages.h"
#include "collector/simulation.h"
#include "collector/tally_plan.h"
#include "collector/x86/emit.h"

#include <sys/mman.h>

enum {
    CODE_BYTES = 512 << 20,
    HOT_BYTES = CODE_BYTES / 2,
    SPARE_BYTES = 1 << 20,
    RECORDS_BEFORE_CODE = 24,
    NEAR_FETCHES = 8,
    LINE_SHIFT = SIMULATION_USUAL_LINE_SHIFT,
    LINE_BYTES = 1 << LINE_SHIFT,
    DATA_INDEX = CACHE_INDEX_ENTRIES * sizeof(struct cache_entry),
    CONDITION_NOT_BELOW = 3,
};

/* The code's state. All of these survive a call of C. */
enum {
    LOG = RBX,
    INDEX = RBP,
    CLOCK = R12,
    TRACK = R13,
    AREA = R14,
    LOG_END = R15
};

static const uint8_t saved_registers[] = {RBX, RBP, R12, R13, R14, R15, RAX};

static uint8_t *start;
static struct emitter hot, cold;
static _Atomic bool is_compiling;

/* For each exit: its code, as an offset from `start`, where the way out lies. */
static uint32_t *entries;
static uint8_t *records_seen;

static const uint8_t *enter, *access_thunk, *fetch_thunk, *open_thunk, *close_thunk,
    *branches_thunk;

/*     cmp log, log_end; jae out
 *     mov eax, [log]; mov eax, [entries + 4 * rax]; add rax, start; jmp rax
 * Each exit's code ends in a copy, so that the CPU predicts each by itself. The table lies just
 * below the code. */
static void emit_next_record(struct emitter *e)
{
    x86_compare(e, LOG, LOG_END);
    x86_jump_if(e, CONDITION_NOT_BELOW, start);
    x86_load_32(e, RAX, memory_at(LOG, 0));
    x86_move_constant(e, RDX, (uint64_t)start);
    x86_load_32(e, RAX, memory_indexed(RDX, RAX, 2, (int32_t)((uint8_t *)entries - start)));
    x86_lea(e, RAX, memory_indexed(RAX, RDX, 0, 0));
    x86_jump_register(e, RAX);
}

/* Passes the track and the clock, in the first and fourth argument. */
static const uint8_t *emit_thunk(void (*function)(void))
{
    const uint8_t *thunk = hot.at;
    x86_move(&hot, RDI, TRACK);
    x86_move(&hot, RCX, CLOCK);
    x86_move_constant(&hot, RAX, (uint64_t)function);
    x86_jump_register(&hot, RAX);
    return thunk;
}

struct stop {
    uint64_t *log;
    uint64_t clock;
};

typedef struct stop entry_function(struct track *track, uint64_t *log, const uint64_t *end,
                                   void *index, uint64_t clock, struct recording_area *area);

static void emit_frame(void)
{
    x86_move(&hot, RDX, CLOCK);
    x86_move(&hot, RAX, LOG);
    for (size_t i = sizeof saved_registers; i--;)
        x86_pop(&hot, saved_registers[i] == RAX ? RCX : saved_registers[i]);
    x86_return(&hot);

    static const uint8_t arguments[][2] = {{TRACK, RDI}, {LOG, RSI},  {LOG_END, RDX},
                                           {INDEX, RCX}, {CLOCK, R8}, {AREA, R9}};
    enter = hot.at;
    for (size_t i = 0; i < sizeof saved_registers; i++)
        x86_push(&hot, saved_registers[i]);
    for (size_t i = 0; i < sizeof arguments / sizeof arguments[0]; i++)
        x86_move(&hot, arguments[i][0], arguments[i][1]);
    emit_next_record(&hot);

    struct call_functions calls = tally_call_functions();
    access_thunk = emit_thunk((void (*)(void))simulation_run_packed);
    fetch_thunk = emit_thunk((void (*)(void))simulation_fetch_on);
    branches_thunk = emit_thunk((void (*)(void))simulation_run_branches);
    open_thunk = emit_thunk((void (*)(void))calls.open);
    close_thunk = emit_thunk((void (*)(void))calls.close);
}

void replay_init(void)
{
    const size_t table_bytes = RECORDING_EXIT_LIMIT * (sizeof *entries + sizeof *records_seen);
    if (!settings.site_counters)
        return;
    if (start) {
        pages_zero(entries, table_bytes);
    } else {
        entries = pages_allocate(table_bytes + CODE_BYTES);
        records_seen = (uint8_t *)(entries + RECORDING_EXIT_LIMIT);
        start = (uint8_t *)entries + table_bytes;
        if (KERNEL(SYS_mprotect, start, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC))
            session_fail("cannot make memory executable; allow that in the security policy");
        KERNEL(SYS_madvise, start, CODE_BYTES, MADV_HUGEPAGE);
    }
    hot.at = start;
    cold.at = start + HOT_BYTES;
    emit_frame();
}

/* One exit's translation. */
struct job {
    const struct recording_block *block;
    const struct recording_site *sites;
    uint32_t count;
    bool collecting;
    uint64_t fetched_line;
    /* Large programs miss I1 all the time, so the slow paths of fetches follow the exit's code. */
    struct {
        uint32_t site, branch_count;
        uint8_t *branches[2];
        const uint8_t *way_back;
    } fetches[NEAR_FETCHES];
    unsigned fetch_count;
};

static bool is_data(const struct recording_site *site)
{
    return site->kind == SITE_READ || site->kind == SITE_WRITE;
}

static uint64_t fixed_address(const struct job *job, int64_t offset)
{
    return job->block->address + (uint64_t)offset;
}

static void emit_address_of(struct emitter *e, int to, const struct job *job, uint8_t word,
                            int64_t offset)
{
    if (!word) {
        x86_move_constant(e, to, fixed_address(job, offset));
        return;
    }
    x86_load(e, to, memory_at(LOG, 8 * word));
    if (offset)
        x86_lea(e, to, memory_at(to, (int32_t)offset));
}

/* Simulates the sites in full, and returns the displacement of its jump back. */
static uint8_t *emit_slow_path(struct emitter *e, const struct job *job, uint32_t first,
                               uint32_t end, const uint8_t *thunk)
{
    for (uint32_t i = first; i < end; i++) {
        const struct recording_site *site = &job->sites[i];
        if (site->kind > SITE_WRITE)
            continue;
        emit_address_of(e, RSI, job, site->word, site->offset);
        x86_move_constant(e, RDX, simulation_pack(job->block->first_site + i, job->collecting));
        x86_call(e, thunk);
        x86_move(e, CLOCK, RAX);
    }
    return x86_jump(e, e->at);
}

/* Returns the displacement of the branch to the slow path. */
static uint8_t *emit_stamp(struct memory entry, const uint8_t *slow_path)
{
    uint8_t *branch = x86_jump_if(&hot, CONDITION_NOT_EQUAL, slow_path);
    entry.displacement += offsetof(struct cache_entry, stamp);
    x86_load(&hot, RAX, entry);
    x86_increment(&hot, CLOCK);
    x86_store(&hot, memory_at(RAX, 0), CLOCK);
    return branch;
}

static uint8_t *emit_fixed_probe(int32_t index, uint64_t line, const uint8_t *slow_path)
{
    struct memory entry = memory_at(
        INDEX, index + (int32_t)(line % CACHE_INDEX_ENTRIES * sizeof(struct cache_entry)));
    x86_move_constant(&hot, RAX, line);
    x86_compare_memory(&hot, RAX, entry);
    return emit_stamp(entry, slow_path);
}

/* As cache_probe.
 *     mov rax, [log + word]
 *     lea rdx, [rax + last]; shr rdx, 6
 *     add eax, first; shr eax, 2; and eax, mask
 *     cmp rdx, [index + rax]; jne slow
 *     mov rax, [index + rax + 8]; inc clock; mov [rax], clock */
static void emit_probe(uint8_t word, int64_t first, int64_t last, const uint8_t *slow_path)
{
    _Static_assert(sizeof(struct cache_entry) == LINE_BYTES >> 2, "an entry is a quarter line");
    x86_load(&hot, RAX, memory_at(LOG, 8 * word));
    x86_lea(&hot, RDX, memory_at(RAX, (int32_t)last));
    x86_shift_right(&hot, true, RDX, LINE_SHIFT);
    if (first)
        x86_lea_32(&hot, RAX, memory_at(RAX, (int32_t)first));
    x86_shift_right(&hot, false, RAX, 2);
    x86_and_eax(&hot, DATA_INDEX - sizeof(struct cache_entry));
    struct memory entry = memory_indexed(INDEX, RAX, 0, 0);
    x86_compare_memory(&hot, RDX, entry);
    emit_stamp(entry, slow_path);
}

static void emit_near_slow_paths(struct job *job, struct emitter *e)
{
    for (unsigned i = 0; i < job->fetch_count; i++) {
        for (unsigned branch = 0; branch < job->fetches[i].branch_count; branch++)
            x86_retarget(job->fetches[i].branches[branch], e->at);
        uint32_t site = job->fetches[i].site;
        const uint8_t *thunk = job->fetches[i].branch_count == 1 ? fetch_thunk : access_thunk;
        x86_retarget(emit_slow_path(e, job, site, site + 1, thunk), job->fetches[i].way_back);
    }
    job->fetch_count = 0;
}

static void emit_fetch(struct job *job, uint32_t index)
{
    const struct recording_site *site = &job->sites[index];
    if (job->fetch_count == NEAR_FETCHES)
        emit_near_slow_paths(job, &cold);
    __typeof__(job->fetches[0]) *fetch = &job->fetches[job->fetch_count++];
    uint64_t address = fixed_address(job, site->offset);
    uint64_t last_line = (address + site->bytes - 1) >> LINE_SHIFT;
    fetch->site = index;
    fetch->branch_count = 0;
    for (uint64_t line = address >> LINE_SHIFT; line <= last_line; line++)
        if (line != job->fetched_line)
            fetch->branches[fetch->branch_count++] = emit_fixed_probe(-DATA_INDEX, line, hot.at);
    fetch->way_back = hot.at;
    job->fetched_line = last_line;
}

/* Emits the accesses that can share the look-ups of site `first`, and returns the site after them.
 */
static uint32_t emit_accesses(struct job *job, uint32_t first)
{
    const struct recording_site *lead = &job->sites[first];
    int64_t low = lead->offset;
    int64_t high = low + lead->bytes - 1;
    uint32_t end = first + 1;
    for (uint32_t next = end; next < job->count; next++) {
        const struct recording_site *site = &job->sites[next];
        if (site->kind > SITE_WRITE)
            continue;
        int64_t lower = site->offset < low ? site->offset : low;
        int64_t higher =
            site->offset + site->bytes - 1 > high ? site->offset + site->bytes - 1 : high;
        if (!is_data(site) || site->word != lead->word || higher - lower > LINE_BYTES)
            break;
        low = lower;
        high = higher;
        end = next + 1;
    }

    const uint8_t *slow_path = cold.at;
    uint8_t *way_back = emit_slow_path(&cold, job, first, end, access_thunk);
    if (!lead->word) {
        uint64_t last_line = fixed_address(job, high) >> LINE_SHIFT;
        for (uint64_t line = fixed_address(job, low) >> LINE_SHIFT; line <= last_line; line++)
            emit_fixed_probe(0, line, slow_path);
    } else if (high - low < (int64_t)sizeof(uint64_t)) {
        emit_probe(lead->word, low, high, slow_path);
    } else {
        /* Too wide to stay within a line nearly always. */
        emit_probe(lead->word, low, low, slow_path);
        emit_probe(lead->word, high, high, slow_path);
    }
    x86_retarget(way_back, hot.at);
    return end;
}

static void emit_add(int base, size_t offset, uint32_t amount)
{
    if (amount)
        x86_add_constant(&hot, memory_at(base, (int32_t)offset), (int32_t)amount);
}

static void emit_total(enum recording_event event, uint32_t amount)
{
    emit_add(AREA,
             offsetof(struct recording_area, totals) + settings.column[event] * sizeof(uint64_t),
             amount);
}

static void emit_counts(uint32_t exit)
{
    const struct plan *plan = &plans[exit];
    emit_add(AREA, settings.area.exits + exit * sizeof(uint64_t), 1);
    emit_total(EVENT_Ir, plan->collected);
    for (size_t i = 0; i < SITE_EVENTS; i++)
        emit_total(site_events[i].event, site_plans[exit].counts[i]);
    emit_add(TRACK, offsetof(struct track, instructions_run),
             settings.repeatable ? plan->executed : 0);
    emit_add(TRACK, offsetof(struct track, blocks_run), settings.dump_every_blocks != 0);
}

static void emit_call_with(const uint8_t *thunk, uint64_t argument)
{
    x86_move_constant(&hot, RSI, argument);
    x86_call(&hot, thunk);
}

static void compile(uint32_t exit)
{
    const struct recording_block *block = &session->blocks[session->exits[exit].block];
    struct job job = {.block = block,
                      .sites = &session->sites[block->first_site],
                      .count = session->exits[exit].sites,
                      .collecting = plans[exit].collecting,
                      .fetched_line = UINT64_MAX};
    uint32_t entry = (uint32_t)(hot.at - start);
    emit_counts(exit);
    for (uint32_t i = 0; i < job.count;) {
        if (job.sites[i].kind == SITE_FETCH)
            emit_fetch(&job, i);
        i = is_data(&job.sites[i]) ? emit_accesses(&job, i) : i + 1;
    }
    uint64_t plan_bits;
    memcpy(&plan_bits, &plans[exit], sizeof plan_bits);
    if (settings.branch_sim)
        emit_call_with(branches_thunk, exit);
    if (plans[exit].action == ACTION_CALL)
        emit_call_with(open_thunk, plan_bits);
    else if (plans[exit].action == ACTION_RETURN)
        x86_call(&hot, close_thunk);
    x86_lea(&hot, LOG, memory_at(LOG, 8 * site_plans[exit].log_words));
    emit_next_record(&hot);
    emit_near_slow_paths(&job, &hot);
    __atomic_store_n(&entries[exit], entry, __ATOMIC_RELEASE);
}

static bool suits(const struct hierarchy *caches)
{
    for (int level = LEVEL_I1; level <= LEVEL_D1; level++) {
        const struct cache *cache = &caches->level[level];
        if (!cache->index || cache->line_shift != LINE_SHIFT || !cache->set_mask)
            return !settings.cache_sim;
    }
    return true;
}

bool replay_has_code(const struct track *track, uint32_t exit)
{
    if (entries[exit])
        return true;
    if (++records_seen[exit] != RECORDS_BEFORE_CODE || !suits(&track->simulator->caches) ||
        atomic_exchange(&is_compiling, true))
        return false;
    if (hot.at < start + HOT_BYTES - SPARE_BYTES && cold.at < start + CODE_BYTES - SPARE_BYTES)
        compile(exit);
    is_compiling = false;
    return entries[exit];
}

uint64_t *replay_run(struct track *track, uint64_t *log, const uint64_t *end)
{
    struct hierarchy *caches = &track->simulator->caches;
    struct stop stop = ((entry_function *)(uintptr_t)enter)(
        track, log, end, caches->level[LEVEL_D1].index, caches->clock, track->area);
    caches->clock = stop.clock;
    simulation_finish_batch(track);
    return stop.log;
}
