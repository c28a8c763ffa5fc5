#include "collector/cycles_code.h"

#include "collector/x86/emit.h"

enum {
    HOT_BYTES = CYCLES_CODE_BYTES / 2,
    MOST_BYTES_OF_PART = 256, /* a step, a branch or a line */
};

/* The first four are core_runner's arguments. Only registers that a call may change are used. */
enum {
    CORE = RDI,
    RECORD = RSI,
    WAITS = RDX,
    PATH = RCX, /* until the steps begin */
    ADDRESS = RCX,
    TIME = RAX,
    ENTRY = R8,
    SPARE = R9,
    DISPATCH = R10,
    RETIREMENT = R11,
};

#define IN_CORE(field) memory_at(CORE, (int32_t)offsetof(struct core, field))
#define IN_STORE(field)                                                                            \
    memory_indexed(CORE, ENTRY, 3,                                                                 \
                   (int32_t)(offsetof(struct core, stores) + offsetof(struct core_store, field)))

_Static_assert(sizeof(struct memory_line) == 3 * 8 && sizeof(struct core_store) == 2 * 8,
               "generated code scales their indices");

static const uint8_t kept[] = {CORE, RECORD, WAITS};

static uint8_t *start;
static struct emitter hot, cold;

struct generator {
    const struct core *core;
    const struct core_path *path;
    const uint8_t *run_step;
    const uint8_t *slow; /* leaves the current part to the model */
    unsigned time_holds; /* the slot that TIME is a copy of, or SLOT_UNUSED */
    /* Each slot is known to be ready this long before retirement, and perhaps not before dispatch.
     */
    uint32_t slack[SLOT_COUNT];
    bool is_fresh[SLOT_COUNT];
};

static struct memory slot_of(unsigned slot)
{
    return memory_at(CORE, (int32_t)(offsetof(struct core, ready) + slot * sizeof(uint64_t)));
}

static int32_t offset_of(const struct generator *g, const void *part)
{
    return (int32_t)((const char *)part - (const char *)g->core);
}

static void emit_leave_for(uintptr_t function)
{
    x86_move_constant(&cold, RAX, function);
    x86_jump_register(&cold, RAX);
}

/* Three pushes leave the stack aligned, in the path's own code. */
static void emit_pushes(void)
{
    for (size_t i = 0; i < sizeof kept; i++)
        x86_push(&cold, kept[i]);
}

static void emit_pops(void)
{
    for (size_t i = sizeof kept; i--;)
        x86_pop(&cold, kept[i]);
}

static void emit_later(int time, struct memory other)
{
    x86_compare_memory(&hot, time, other);
    x86_load_if(&hot, CONDITION_BELOW, time, other);
}

static void emit_quick_hash(int to, int from, unsigned bits)
{
    x86_multiply_32(&hot, to, from, CORE_QUICK_FACTOR);
    x86_shift_right(&hot, false, to, 32 - bits);
}

static struct memory in_line(const struct generator *g, const struct memory_first *cache,
                             size_t field)
{
    return memory_indexed(CORE, ENTRY, 3, offset_of(g, cache->lines) + (int32_t)field);
}

/* core_memory_probe, for the line whose number is in SPARE. Leaves the line in ENTRY. */
static void emit_probe(const struct generator *g, const struct memory_first *cache,
                       struct memory guess)
{
    x86_load_16(&hot, ENTRY, guess);
    x86_lea_32(&hot, ENTRY, memory_indexed(ENTRY, ENTRY, 1, 0));
    x86_compare_memory(&hot, SPARE, in_line(g, cache, offsetof(struct memory_line, number)));
    x86_jump_if(&hot, CONDITION_NOT_EQUAL, g->slow);
    x86_store_constant_8(&hot, in_line(g, cache, offsetof(struct memory_line, is_used)), true);
}

static void emit_fetches(struct generator *g)
{
    const struct memory_first *cache = &g->core->memory.code;
    g->slow = cold.at;
    emit_leave_for((uintptr_t)core_run);
    for (unsigned line = 0; line < g->path->line_count; line++) {
        uint64_t number = (g->path->address >> CORE_LINE_SHIFT) + line;
        const uint16_t *guess = &cache->guesses[core_quick_hash(number, MEMORY_GUESS_BITS)];
        x86_move_constant(&hot, SPARE, number);
        emit_probe(g, cache, memory_at(CORE, offset_of(g, guess)));
    }
}

/* Sets the flags to equal if the memo has this outcome. */
static void emit_memo_check(const struct core_branch *branch)
{
    x86_load(&hot, SPARE, IN_CORE(predictor.recent));
    x86_operate(&hot, OPERATION_ADD, SPARE, (int32_t)branch->key);
    x86_move_constant(&hot, RAX, CORE_HASH_FACTOR);
    x86_multiply(&hot, RAX, SPARE);
    x86_move(&hot, ENTRY, RAX);
    x86_shift_right(&hot, true, ENTRY, 64 - PREDICTOR_MEMO_BITS);
    x86_shift_right(&hot, true, RAX, PREDICTOR_MEMO_TAG_SHIFT);
    if (branch->outcome == BRANCH_INDIRECT)
        x86_operate_with_memory(&hot, OPERATION_ADD, true, RAX, IN_CORE(target));
    else if (branch->outcome)
        x86_operate(&hot, OPERATION_ADD, RAX, branch->outcome);
    x86_operate_with_memory(&hot, OPERATION_COMPARE, false, RAX,
                            memory_indexed(CORE, ENTRY, 2, offsetof(struct core, predictor.memos)));
}

/* Asks the model unless the branch is beyond doubt, or has a memo. */
static void emit_branch_check(const struct generator *g, unsigned index)
{
    const struct core_branch *branch = &core_path_branches(g->path)[index];
    const struct predictor_entry *own = &g->core->predictor.branches[predictor_index(branch->key)];
    uint8_t *is_sure = NULL;
    if (branch->outcome != BRANCH_INDIRECT) {
        int32_t confidence = PREDICTOR_SUREST << 8 * offsetof(struct predictor_entry, state);
        x86_load_32(&hot, RAX, memory_at(CORE, offset_of(g, own)));
        x86_operate(&hot, OPERATION_OR, RAX, confidence);
        x86_operate(&hot, OPERATION_COMPARE, RAX, confidence | branch->outcome);
        is_sure = x86_skip(&hot, SHORT_IF | CONDITION_EQUAL);
    }
    emit_memo_check(branch);
    x86_jump_if(&hot, CONDITION_NOT_EQUAL, cold.at);
    if (is_sure)
        x86_land(&hot, is_sure);

    emit_pushes();
    x86_move_constant(&cold, RSI, (uintptr_t)branch);
    x86_move_constant(&cold, RAX, (uintptr_t)core_mispredicts);
    x86_call_register(&cold, RAX);
    emit_pops();
    x86_test_al(&cold);
    x86_jump_if(&cold, CONDITION_EQUAL, hot.at);
    x86_move_constant(&cold, PATH, (uintptr_t)g->path);
    x86_move_constant(&cold, R8, index);
    emit_leave_for((uintptr_t)core_finish_from_branch);
}

static void emit_history(const struct generator *g, struct memory history, unsigned shift)
{
    x86_load(&hot, RAX, history);
    if (shift > 3)
        x86_operate_on(&hot, OPERATION_ADD, RAX, RAX);
    x86_lea(
        &hot, RAX,
        memory_indexed(NO_REGISTER, RAX, shift > 3 ? 3 : (int)shift, (int32_t)g->path->signature));
    if (g->path->is_indirect)
        x86_operate_with_memory(&hot, OPERATION_ADD, true, RAX, IN_CORE(target));
    x86_store(&hot, history, RAX);
}

/* The mark of the place that lies so far from the one in SPARE. */
static struct memory emit_mark(int32_t distance)
{
    x86_lea_32(&hot, ENTRY, memory_at(SPARE, distance));
    x86_shift_right(&hot, false, ENTRY, (unsigned)__builtin_ctz(CORE_PLACES_IN_MARK));
    x86_operate(&hot, OPERATION_AND, ENTRY, CORE_MARKS - 1);
    return memory_indexed(CORE, ENTRY, 3, offsetof(struct core, marks));
}

static void emit_begin(const struct generator *g)
{
    x86_load(&hot, SPARE, IN_CORE(places));
    x86_load(&hot, DISPATCH, IN_CORE(dispatch));
    emit_later(DISPATCH, emit_mark(-(int32_t)g->core->model.window));
    x86_load(&hot, RETIREMENT, IN_CORE(retirement));
    x86_operate(&hot, OPERATION_ADD, RETIREMENT, (int32_t)g->path->base);
}

static void emit_finish(const struct generator *g)
{
    x86_operate(&hot, OPERATION_ADD, DISPATCH, (int32_t)g->path->base);
    x86_store(&hot, IN_CORE(dispatch), DISPATCH);
    x86_store(&hot, IN_CORE(retirement), RETIREMENT);
    x86_load(&hot, SPARE, IN_CORE(places));
    x86_operate(&hot, OPERATION_ADD, SPARE, g->path->places);
    x86_store(&hot, IN_CORE(places), SPARE);
    for (int back = 0; back < g->path->places; back += CORE_PLACES_IN_MARK)
        x86_store(&hot, emit_mark(-back), RETIREMENT);
    x86_return(&hot);
}

/* TIME becomes the latest of dispatch and the two slots. */
static void emit_start(struct generator *g, unsigned first, unsigned second)
{
    if (second == g->time_holds || !first) {
        unsigned other = first;
        first = second;
        second = other;
    }
    if (!first)
        x86_move(&hot, TIME, DISPATCH);
    else if (first != g->time_holds)
        x86_load(&hot, TIME, slot_of(first));
    if (second && second != first)
        emit_later(TIME, slot_of(second));
    if (first && !g->is_fresh[first] && !g->is_fresh[second]) {
        x86_compare(&hot, TIME, DISPATCH);
        x86_move_if(&hot, CONDITION_BELOW, TIME, DISPATCH);
    }
    g->time_holds = SLOT_UNUSED;
}

static void emit_latency(const struct core_step *step)
{
    if (step->latency)
        x86_operate(&hot, OPERATION_ADD, TIME, step->latency);
}

/* Goes where `slow` leads, and back to the step's end. */
static void emit_slow_step(const struct generator *g, unsigned index)
{
    x86_move_constant(&cold, R8, index);
    emit_pushes();
    x86_call(&cold, g->run_step);
    emit_pops();
    x86_load(&cold, DISPATCH, IN_CORE(dispatch));
    x86_load(&cold, RETIREMENT, IN_CORE(retirement));
    if (g->time_holds != SLOT_UNUSED)
        x86_load(&cold, TIME, slot_of(g->time_holds));
    x86_jump(&cold, hot.at);
}

/* Leaves the slow way unless the line is there by this time, and then the store's entry in ENTRY.
 */
static void emit_access(const struct generator *g, const struct core_step *step, int time)
{
    const struct memory_first *cache = &g->core->memory.data;
    if (step->word) {
        x86_load(&hot, ADDRESS, memory_at(RECORD, step->word * (int32_t)sizeof(uint64_t)));
        if (step->offset)
            x86_operate(&hot, OPERATION_ADD, ADDRESS, step->offset);
    } else {
        x86_move_constant(&hot, ADDRESS, g->path->address + (uint64_t)(int64_t)step->offset);
    }
    x86_move(&hot, SPARE, ADDRESS);
    x86_shift_right(&hot, true, SPARE, CORE_LINE_SHIFT);
    emit_quick_hash(ENTRY, SPARE, MEMORY_GUESS_BITS);
    emit_probe(g, cache, memory_indexed(CORE, ENTRY, 1, offset_of(g, cache->guesses)));
    x86_compare_memory(&hot, time, in_line(g, cache, offsetof(struct memory_line, arrival)));
    x86_jump_if(&hot, CONDITION_BELOW, g->slow);
    emit_quick_hash(ENTRY, ADDRESS, CORE_STORE_BITS);
    x86_operate_on(&hot, OPERATION_ADD, ENTRY, ENTRY);
}

static void emit_load(struct generator *g, const struct core_step *step)
{
    emit_start(g, step->sources[0], step->sources[1]);
    emit_access(g, step, TIME);
    emit_latency(step);
    x86_operate_with_memory(&hot, OPERATION_COMPARE, false, ADDRESS, IN_STORE(address));
    uint8_t *unrelated = x86_skip(&hot, SHORT_IF | CONDITION_NOT_EQUAL);
    x86_compare_constant(&hot, IN_STORE(bytes), sizeof(uint32_t), step->bytes);
    x86_jump_if(&hot, CONDITION_BELOW, g->slow);
    emit_later(TIME, IN_STORE(ready));
    x86_land(&hot, unrelated);
}

static void emit_store(struct generator *g, const struct core_step *step)
{
    emit_access(g, step, RETIREMENT);
    emit_start(g, step->stored, CORE_NO_REGISTER);
    emit_latency(step);
    x86_store_32(&hot, IN_STORE(address), ADDRESS);
    x86_store_constant(&hot, false, IN_STORE(bytes), step->bytes);
    x86_store(&hot, IN_STORE(ready), TIME);
}

static void emit_turn(const struct core_step *step)
{
    struct memory free_at =
        memory_at(CORE, (int32_t)(offsetof(struct core, free_at) + step->unit * sizeof(uint64_t)));
    x86_move(&hot, SPARE, DISPATCH);
    emit_later(SPARE, free_at);
    x86_compare(&hot, TIME, SPARE);
    x86_move_if(&hot, CONDITION_BELOW, TIME, SPARE);
    x86_operate(&hot, OPERATION_ADD, SPARE, step->interval);
    x86_store(&hot, free_at, SPARE);
}

/*     mov r9, r11; cmp r11, rax; cmovb r11, rax; sub r9, r11; sub [wait], r9 */
static void emit_retire(unsigned index)
{
    x86_move(&hot, SPARE, RETIREMENT);
    x86_compare(&hot, RETIREMENT, TIME);
    x86_move_if(&hot, CONDITION_BELOW, RETIREMENT, TIME);
    x86_operate_on(&hot, OPERATION_SUBTRACT, SPARE, RETIREMENT);
    x86_subtract_from_memory(&hot, memory_at(WAITS, (int32_t)(index * sizeof(uint64_t))), SPARE);
}

static void emit_step(struct generator *g, unsigned index)
{
    const struct core_step *step = &g->path->steps[index];
    switch (step->kind) {
    case STEP_STORE:
        emit_store(g, step);
        return;
    case STEP_PREFETCH:
        emit_access(g, step, RETIREMENT);
        return;
    case STEP_LOAD:
        emit_load(g, step);
        break;
    default:
        emit_start(g, step->sources[0], step->sources[1]);
        if (step->kind == STEP_DIVIDE)
            emit_turn(step);
        emit_latency(step);
    }
    uint64_t slack = core_earlier(g->slack[step->sources[0]], g->slack[step->sources[1]]);
    bool may_wait = step->kind != STEP_COMPUTE || slack < step->latency;
    if (may_wait)
        emit_retire(index);
    for (int i = 2; i--;) {
        unsigned slot = step->results[i];
        if (slot == SLOT_UNUSED)
            continue;
        x86_store(&hot, slot_of(slot), TIME);
        g->slack[slot] = may_wait ? 0 : (uint32_t)slack - step->latency;
        g->is_fresh[slot] = true;
        g->time_holds = slot;
    }
}

static bool make_room(const struct core_path *path)
{
    ptrdiff_t most =
        (2L + path->step_count + path->branch_count + path->line_count) * MOST_BYTES_OF_PART;
    return start + HOT_BYTES - hot.at > most && start + CYCLES_CODE_BYTES - cold.at > most;
}

core_runner *cycles_code_make(const struct core *core, const struct core_path *path)
{
    if (core->model.in_order || !make_room(path))
        return core_run;
    struct generator g = {.core = core, .path = path, .time_holds = SLOT_UNUSED};
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        g.slack[slot] = path->base;
    g.run_step = cold.at;
    x86_store(&cold, IN_CORE(dispatch), DISPATCH);
    x86_store(&cold, IN_CORE(retirement), RETIREMENT);
    x86_move_constant(&cold, PATH, (uintptr_t)path);
    emit_leave_for((uintptr_t)core_run_step);

    hot.at += -(uintptr_t)hot.at % 16;
    core_runner *code = (core_runner *)hot.at;
    emit_fetches(&g);
    for (unsigned i = 0; i < path->branch_count; i++)
        emit_branch_check(&g, i);
    _Static_assert(PREDICTOR_RECENT_SHIFT <= 4, "an addition and a scale make the shift");
    emit_history(&g, IN_CORE(predictor.recent), PREDICTOR_RECENT_SHIFT);
    emit_history(&g, IN_CORE(predictor.distant), 1);
    emit_begin(&g);
    for (unsigned i = 0; i < path->step_count; i++) {
        g.slow = cold.at;
        emit_step(&g, i);
        if (path->steps[i].kind != STEP_COMPUTE && path->steps[i].kind != STEP_DIVIDE)
            emit_slow_step(&g, i);
    }
    emit_finish(&g);
    return code;
}

void cycles_code_init(void *memory)
{
    hot.at = start = memory;
    cold.at = start + HOT_BYTES;
}
