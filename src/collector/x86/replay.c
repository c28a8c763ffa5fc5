#include "collector/x86/replay.h"

#include "collector/kernel.h"
#include "collector/pages.h"
#include "collector/simulation.h"
#include "collector/tally.h"
#include "collector/x86/emit.h"

#include <cpuid.h>
#include <limits.h>
#include <sys/mman.h>

enum {
    CODE_BYTES = 512 << 20,
    HOT_BYTES = CODE_BYTES / 2,
    SPARE_BYTES = 1 << 20,
    RECORDS_BEFORE_CODE = 24,
    NEAR_FETCHES = 8,
    LINE_SHIFT = SIMULATION_USUAL_LINE_SHIFT,
    LINE_BYTES = 1 << LINE_SHIFT,
    /* A lower address would have the same upper bytes in its tag as an empty entry. */
    LOWEST_FIXED = 1 << 16,
    MOST_OF_ONE_EVENT = 127,
};

/* The code's registers. rax and rdx are scratch. */
enum {
    /* These survive a call of C. */
    LOG = RBP,  /* an offset from LOG_END, below zero */
    TAGS = RBX, /* of D1's index; all of the simulator is reached from there */
    CLOCK = R12,
    AREA = R13,
    IR_DR = R14,
    DW_BC = R15,
    /* These live in the backlog meanwhile. */
    MISSES = R9,
    CALLS_END = R10,
    /* These are pushed. */
    LOG_END = RSI,
    ENTRIES = RDI,
    INDEX_BITS = R8,
    HISTORY = RCX,
    STAMPS = RCX, /* of D1's index, where branches leave the register free */
    BCM_BI_BIM = R11,
};

static const uint8_t meter_registers[METER_COUNT] = {IR_DR, DW_BC, MISSES, BCM_BI_BIM};

static uint8_t *start; /* of the code, where the way out lies */
static struct emitter hot, cold;
static _Atomic bool is_compiling;

/* For each exit, its code or the way out. */
static const uint8_t **entries;
static uint8_t *records_seen;

static const uint8_t *way_in, *access_thunk, *fetch_thunk;

/* From the start of a simulator; all have one layout. */
static int32_t tags_offset, stamps_offset;

static struct memory in_simulator(size_t offset)
{
    return memory_at(TAGS, (int32_t)offset - tags_offset);
}

#define IN_SIMULATOR(field) in_simulator(offsetof(struct simulator, field))

static struct memory logged(int word)
{
    return memory_indexed(LOG_END, LOG, 0, 8 * word);
}

/* Each exit's code ends in a copy, so that the CPU predicts each by itself. */
static void emit_dispatch(void)
{
    x86_load_32(&hot, RAX, logged(0));
    x86_jump_memory(&hot, memory_indexed(ENTRIES, RAX, 3, 0));
}

/* Takes an address in rax and a packed access in edx. */
static const uint8_t *emit_thunk(__typeof__(backlog_access) *function)
{
    static const uint8_t pushed[] = {LOG_END, ENTRIES, INDEX_BITS, HISTORY, BCM_BI_BIM};
    const size_t count = sizeof pushed;
    const uint8_t *thunk = hot.at;
    for (size_t i = 0; i < count; i++)
        x86_push(&hot, pushed[i]);
    x86_store(&hot, IN_SIMULATOR(backlog.calls_end), CALLS_END);
    x86_lea(&hot, RDI, in_simulator(0));
    x86_move(&hot, RSI, RAX);
    x86_move(&hot, RCX, CLOCK);
    x86_move_constant(&hot, RAX, (uint64_t)function);
    x86_call_register(&hot, RAX);
    x86_move(&hot, CLOCK, RAX);
    x86_load(&hot, CALLS_END, IN_SIMULATOR(backlog.calls_end));
    x86_load(&hot, MISSES, IN_SIMULATOR(backlog.meters[METER_MISSES]));
    for (size_t i = count; i--;)
        x86_pop(&hot, pushed[i]);
    x86_return(&hot);
    return thunk;
}

/* Returns what is left of the offset. */
typedef ptrdiff_t entry_function(struct simulator *simulator, const uint64_t *end, ptrdiff_t offset,
                                 struct recording_area *area);

static size_t offset_in(const struct simulator *simulator, const uint64_t *array, uint32_t entry)
{
    return (size_t)((const char *)&array[entry] - (const char *)simulator);
}

static void emit_frame(const struct simulator *simulator)
{
    const struct cache *data = &simulator->caches.level[LEVEL_D1];
    tags_offset = (int32_t)offset_in(simulator, data->entry_tags, CACHE_FIRST_ENTRY);
    stamps_offset = (int32_t)offset_in(simulator, data->entry_stamps, CACHE_FIRST_ENTRY);
    /* With the return address, these leave the stack so that a thunk's pushes align it. */
    static const uint8_t saved[] = {RBX, RBP, R12, R13, R14, R15, RAX};
    for (size_t meter = 0; meter < METER_COUNT; meter++)
        x86_store(
            &hot,
            in_simulator(offsetof(struct simulator, backlog.meters) + meter * sizeof(uint64_t)),
            meter_registers[meter]);
    x86_store(&hot, IN_SIMULATOR(backlog.calls_end), CALLS_END);
    x86_store(&hot, IN_SIMULATOR(caches.clock), CLOCK);
    if (settings.branch_sim)
        x86_store(&hot, IN_SIMULATOR(branches.history), HISTORY);
    x86_move(&hot, RAX, LOG);
    for (size_t i = sizeof saved; i--;)
        x86_pop(&hot, saved[i] == RAX ? RCX : saved[i]);
    x86_return(&hot);

    way_in = hot.at;
    for (size_t i = 0; i < sizeof saved; i++)
        x86_push(&hot, saved[i]);
    x86_lea(&hot, TAGS, memory_at(RDI, tags_offset));
    x86_move(&hot, LOG, RDX);
    x86_move(&hot, AREA, RCX);
    for (size_t meter = 0; meter < METER_COUNT; meter++)
        x86_move_constant(&hot, meter_registers[meter], 0);
    x86_load(&hot, CALLS_END, IN_SIMULATOR(backlog.calls_end));
    x86_load(&hot, CLOCK, IN_SIMULATOR(caches.clock));
    if (settings.branch_sim)
        x86_load(&hot, HISTORY, IN_SIMULATOR(branches.history));
    else
        x86_lea(&hot, STAMPS, in_simulator((size_t)stamps_offset));
    x86_move_constant(&hot, ENTRIES, (uint64_t)entries);
    x86_move_constant(&hot, INDEX_BITS, HIERARCHY_INDEX_BITS << 8 | LINE_SHIFT);
    emit_dispatch();

    access_thunk = emit_thunk(backlog_access);
    fetch_thunk = emit_thunk(backlog_fetch);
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
        is_compiling = !host_has_bit_fields();
    }
    hot.at = start;
    cold.at = start + HOT_BYTES;
}

void replay_add_exit(uint32_t exit)
{
    entries[exit] = start;
    records_seen[exit] = 0;
}

/* One exit's translation. */
struct job {
    const struct simulator *simulator;
    const struct recording_block *block;
    const struct recording_site *sites;
    uint32_t count;
    bool collecting;
    uint64_t fetched_line;
    unsigned lines_since_tick; /* fetched with the clock as it stands; or UINT_MAX */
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
    x86_load(e, to, logged(word));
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
        emit_address_of(e, RAX, job, site->word, site->offset);
        x86_move_constant(e, RDX, backlog_pack(job->block->first_site + i, job->collecting));
        x86_call(e, thunk);
    }
    return x86_jump(e, e->at);
}

static void emit_tick(struct job *job)
{
    x86_increment(&hot, CLOCK);
    job->lines_since_tick = 0;
}

/* The entry implies the tag's two lowest bytes. Returns the displacement of the branch.
 *     cmp dword [tag + 2], constant; jne slow
 *     mov [stamp], clock */
static uint8_t *emit_fixed_probe(const struct job *job, int level, uint64_t line,
                                 const uint8_t *slow_path)
{
    _Static_assert(LINE_SHIFT + HIERARCHY_INDEX_BITS >= 16, "the entry must imply 16 bits");
    const struct cache *cache = &job->simulator->caches.level[level];
    uint32_t entry = cache_entry_of(cache, line << LINE_SHIFT);
    struct memory tag = in_simulator(offset_in(job->simulator, cache->entry_tags, entry));
    tag.displacement += 2;
    x86_compare_constant(&hot, tag, 4, (uint32_t)(line << LINE_SHIFT >> 16));
    uint8_t *branch = x86_jump_if(&hot, CONDITION_NOT_EQUAL, slow_path);
    x86_store(&hot, in_simulator(offset_in(job->simulator, cache->entry_stamps, entry)), CLOCK);
    return branch;
}

/* As cache_probe. A straddle fails the comparison.
 *     mov rax, [log + word]
 *     lea edx, [rax + first]; bextr edx, edx, index_bits
 *     add rax, last; or al, 63
 *     cmp rax, [tags + 8 * rdx]; jne slow
 *     mov [stamps + 8 * rdx], clock */
static void emit_probe(uint8_t word, int64_t first, int64_t last, const uint8_t *slow_path)
{
    bool has_first_apart = first && first != last;
    x86_load(&hot, RAX, logged(word));
    if (has_first_apart)
        x86_lea_32(&hot, RDX, memory_at(RAX, (int32_t)first));
    if (first != last)
        x86_extract_bits(&hot, RDX, has_first_apart ? RDX : RAX, INDEX_BITS);
    if (last)
        x86_operate(&hot, OPERATION_ADD, RAX, (int32_t)last);
    if (first == last)
        x86_extract_bits(&hot, RDX, RAX, INDEX_BITS);
    x86_or_al(&hot, LINE_BYTES - 1);
    x86_compare_memory(&hot, RAX, memory_indexed(TAGS, RDX, 3, 0));
    x86_jump_if(&hot, CONDITION_NOT_EQUAL, slow_path);
    x86_store(&hot,
              settings.branch_sim ? memory_indexed(TAGS, RDX, 3, stamps_offset - tags_offset)
                                  : memory_indexed(STAMPS, RDX, 3, 0),
              CLOCK);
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
    for (uint64_t line = address >> LINE_SHIFT; line <= last_line; line++) {
        if (line == job->fetched_line)
            continue;
        /* Lines in different sets can have one stamp. */
        if (job->lines_since_tick &&
            (line != job->fetched_line + 1 ||
             job->lines_since_tick > job->simulator->caches.level[LEVEL_I1].set_mask))
            emit_tick(job);
        job->lines_since_tick++;
        job->fetched_line = line;
        fetch->branches[fetch->branch_count++] = emit_fixed_probe(job, LEVEL_I1, line, hot.at);
    }
    fetch->way_back = hot.at;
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
    emit_tick(job);
    if (!lead->word) {
        uint64_t last_line = fixed_address(job, high) >> LINE_SHIFT;
        for (uint64_t line = fixed_address(job, low) >> LINE_SHIFT; line <= last_line; line++)
            emit_fixed_probe(job, LEVEL_D1, line, slow_path);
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

static struct memory site_counter(const struct job *job, uint32_t site)
{
    return memory_at(AREA, (int32_t)(settings.area.sites +
                                     2 * sizeof(uint64_t) * (job->block->first_site + site)));
}

static struct memory in_predictor(size_t offset)
{
    return in_simulator(offsetof(struct simulator, branches) + offset);
}

/* As branch_conditional.
 *     movzx eax, byte [counters + history]
 *     mov edx, eax; cmp eax, 3; adc edx, 0          or   cmp eax, 1; adc edx, -1
 *     mov [counters + history], dl
 *     shr eax, 1; xor eax, taken
 *     add [site], rax; add bcm, rax
 *     lea history, [2 * history + taken]; and history, 127 */
static void emit_conditional(const struct job *job, uint32_t site, bool taken)
{
    uint64_t address = fixed_address(job, job->sites[site].offset);
    struct memory counter = in_predictor(offsetof(struct branch_predictor, counters) +
                                         address % BRANCH_ADDRESSES * BRANCH_HISTORIES);
    counter.index = HISTORY;
    x86_load_byte(&hot, RAX, counter);
    x86_move_32(&hot, RDX, RAX);
    x86_operate(&hot, OPERATION_COMPARE, RAX, taken ? BRANCH_SUREST : 1);
    x86_operate(&hot, OPERATION_ADD_WITH_CARRY, RDX, taken ? 0 : -1);
    x86_store_byte(&hot, counter, RDX);
    x86_lea_32(&hot, HISTORY, memory_indexed(HISTORY, HISTORY, 0, taken));
    x86_operate(&hot, OPERATION_AND, HISTORY, BRANCH_HISTORIES - 1);
    if (!job->collecting)
        return;
    x86_shift_right(&hot, false, RAX, 1);
    if (taken)
        x86_operate(&hot, OPERATION_XOR, RAX, 1);
    x86_add_to_memory(&hot, site_counter(job, site), RAX);
    x86_lea(&hot, BCM_BI_BIM, memory_indexed(BCM_BI_BIM, RAX, 0, 0));
}

/* As branch_indirect. */
static void emit_indirect(const struct job *job, uint32_t site, uint64_t target)
{
    uint64_t address = fixed_address(job, job->sites[site].offset);
    struct memory last = in_predictor(offsetof(struct branch_predictor, targets) +
                                      address % BRANCH_TARGETS * sizeof(uint64_t));
    x86_move_constant(&hot, RAX, target);
    x86_compare_memory(&hot, RAX, last);
    x86_store(&hot, last, RAX);
    if (!job->collecting)
        return;
    x86_set_eax_if(&hot, CONDITION_NOT_EQUAL);
    x86_add_to_memory(&hot, site_counter(job, site), RAX);
    x86_shift_left(&hot, RAX, METER_THIRD_SHIFT);
    x86_lea(&hot, BCM_BI_BIM, memory_indexed(BCM_BI_BIM, RAX, 0, 1 << METER_SECOND_SHIFT));
}

static void emit_meter(int meter, uint32_t first, uint32_t second)
{
    if (first || second)
        x86_operate(&hot, OPERATION_ADD, meter, (int32_t)(first | second << METER_SECOND_SHIFT));
}

static void emit_track_count(size_t offset, uint32_t amount)
{
    x86_load(&hot, RAX, IN_SIMULATOR(backlog.track));
    x86_add_constant(&hot, memory_at(RAX, (int32_t)offset), (int32_t)amount);
}

static void emit_counts(uint32_t exit)
{
    const uint16_t *counts = site_plans[exit].counts;
    x86_increment_memory(&hot,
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
            x86_store(&hot, memory_at(CALLS_END, 8 * meter), meter_registers[meter]);
    x86_store_constant(&hot, false, memory_at(CALLS_END, offsetof(struct backlog_call, plan)),
                       tally_call_word(exit));
    x86_operate(&hot, OPERATION_ADD, CALLS_END, sizeof(struct backlog_call));
}

static void emit_next_record(uint32_t exit)
{
    bool is_event = plans[exit].call.action != ACTION_NONE;
    if (is_event)
        emit_call_or_return(exit);
    x86_operate(&hot, OPERATION_ADD, LOG, 8 * site_plans[exit].log_words);
    x86_jump_if(&hot, CONDITION_BELOW, start);
    if (is_event) {
        x86_compare_memory(&hot, CALLS_END, IN_SIMULATOR(backlog.calls_limit));
        x86_jump_if(&hot, CONDITION_EQUAL, start);
    }
    emit_dispatch();
}

static void compile(const struct simulator *simulator, uint32_t exit)
{
    const struct recording_exit *taken = &session->exits[exit];
    const struct recording_block *block = &session->blocks[taken->block];
    struct job job = {.simulator = simulator,
                      .block = block,
                      .sites = &session->sites[block->first_site],
                      .count = taken->sites,
                      .collecting = plans[exit].collecting,
                      .fetched_line = UINT64_MAX - 1,
                      .lines_since_tick = UINT_MAX};
    if (hot.at == start)
        emit_frame(simulator);
    const uint8_t *entry = hot.at;
    emit_counts(exit);
    for (uint32_t i = 0; i < job.count;) {
        if (job.sites[i].kind == SITE_FETCH)
            emit_fetch(&job, i);
        i = is_data(&job.sites[i]) ? emit_accesses(&job, i) : i + 1;
    }
    for (uint32_t i = 0; i < job.count; i++) {
        if (job.sites[i].kind == SITE_CONDITIONAL)
            emit_conditional(&job, i, simulation_outcome(taken, i));
        else if (job.sites[i].kind == SITE_INDIRECT)
            emit_indirect(&job, i, taken->target);
    }
    emit_next_record(exit);
    emit_near_slow_paths(&job, &hot);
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
    if (++records_seen[exit] != RECORDS_BEFORE_CODE || !suits_caches(&track->simulator->caches) ||
        !suits_exit(exit) || atomic_exchange(&is_compiling, true))
        return false;
    if (hot.at < start + HOT_BYTES - SPARE_BYTES && cold.at < start + CODE_BYTES - SPARE_BYTES)
        compile(track->simulator, exit);
    is_compiling = false;
    return entries[exit] != start;
}

uint64_t *replay_run(struct track *track, uint64_t *log, const uint64_t *end)
{
    backlog_begin(track);
    ptrdiff_t offset = (const char *)log - (const char *)end;
    ptrdiff_t left =
        ((entry_function *)(uintptr_t)way_in)(track->simulator, end, offset, track->area);
    backlog_finish(track);
    return (uint64_t *)((char *)log + (left - offset));
}
