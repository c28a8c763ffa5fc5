/* A large program's code is bound by how fast the host fetches it. So a path's own code holds only
 * what is quick and short, and calls shared *routines* for the rest. */
#include "collector/cycles_code.h"

#include "collector/x86/emit.h"

enum {
    HOT_BYTES = CYCLES_CODE_BYTES / 2,
    MOST_BYTES_OF_PART = 512, /* a step, a branch or a line, with its routine */
    BIAS = 128,               /* of CORE, so that the usual slots have short displacements */
    /* Loads and stores, of two latencies and any size; and prefetches. */
    ACCESS_ROUTINES = 5 << 8,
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

#define IN_CORE(field) at_offset(NO_REGISTER, 0, offsetof(struct core, field))
#define IN_STORE(field)                                                                            \
    at_offset(ENTRY, 3, offsetof(struct core, stores) + offsetof(struct core_store, field))

_Static_assert(sizeof(struct memory_line) == 3 * 8 && sizeof(struct core_store) == 2 * 8,
               "generated code scales their indices");

static const uint8_t kept[] = {CORE, RECORD, WAITS};

static uint8_t *start;
static struct emitter hot, cold;
static const struct core *example; /* for its layout */

/* Those that return whether all went as usual clear the carry flag if so. */
static struct routines {
    const uint8_t *fetch, *run_step, *finish;
    const uint8_t *memo[BRANCH_INDIRECT + 1];
    const uint8_t *begin[2]; /* by is_indirect */
    struct {
        uint32_t key;
        const uint8_t *code;
    } accesses[ACCESS_ROUTINES];
} routines;

struct generator {
    const struct core_path *path;
    unsigned time_holds; /* the slot that TIME is a copy of, or SLOT_UNUSED */
    /* Each slot is known to be ready this long before retirement, and perhaps not before dispatch.
     */
    uint32_t slack[SLOT_COUNT];
    bool is_fresh[SLOT_COUNT];
};

static struct memory at_offset(int index, int scale_shift, size_t offset)
{
    return memory_indexed(CORE, index, scale_shift, (int32_t)offset - BIAS);
}

static size_t offset_of(const void *part)
{
    return (size_t)((const char *)part - (const char *)example);
}

static struct memory slot_of(unsigned slot)
{
    return at_offset(NO_REGISTER, 0, offset_of(&example->ready[slot]));
}

/* Calls or jumps to one of the model's functions. */
static void emit_to_model(struct emitter *e, uintptr_t function, bool calls)
{
    x86_operate(e, OPERATION_ADD, CORE, -BIAS);
    x86_move_constant(e, RAX, function);
    if (calls)
        x86_call_register(e, RAX);
    else
        x86_jump_register(e, RAX);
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

static void emit_call_on(const void *second_argument, uintptr_t function)
{
    emit_pushes();
    x86_move_constant(&cold, RSI, (uintptr_t)second_argument);
    emit_to_model(&cold, function, true);
    emit_pops();
}

static void emit_later(int time, struct memory other)
{
    x86_compare_memory(&hot, time, other);
    x86_load_if(&hot, CONDITION_BELOW, true, time, other);
}

static void emit_quick_hash(int to, int from, unsigned bits)
{
    x86_multiply_32(&hot, to, from, CORE_QUICK_FACTOR);
    x86_shift_right(&hot, false, to, 32 - bits);
}

static struct memory in_line(const struct memory_first *cache, size_t field)
{
    return at_offset(ENTRY, 3, offset_of(cache->lines) + field);
}

/* Starts a routine, behind the way out by which it fails. */
static const uint8_t *begin_routine(const uint8_t **failure)
{
    *failure = hot.at;
    x86_set_carry(&hot);
    x86_return(&hot);
    hot.at += -(uintptr_t)hot.at % 16;
    return hot.at;
}

/* core_memory_probe, for the line whose number is in SPARE. Leaves the line in ENTRY. */
static void emit_probe(const struct memory_first *cache, const uint8_t *failure)
{
    emit_quick_hash(ENTRY, SPARE, MEMORY_GUESS_BITS);
    x86_load_16(&hot, ENTRY, at_offset(ENTRY, 1, offset_of(cache->guesses)));
    x86_lea_32(&hot, ENTRY, memory_indexed(ENTRY, ENTRY, 1, 0));
    x86_compare_memory(&hot, SPARE, in_line(cache, offsetof(struct memory_line, number)));
    x86_jump_if(&hot, CONDITION_NOT_EQUAL, failure);
    x86_store_constant_8(&hot, in_line(cache, offsetof(struct memory_line, is_used)), true);
}

/* Takes ADDRESS, and in TIME the start of a load or when a store's data is ready. */
static const uint8_t *emit_access_routine(const struct core_step *step)
{
    const struct memory_first *cache = &example->memory.data;
    const uint8_t *failure;
    const uint8_t *routine = begin_routine(&failure);
    x86_move(&hot, SPARE, ADDRESS);
    x86_shift_right(&hot, true, SPARE, CORE_LINE_SHIFT);
    emit_probe(cache, failure);
    x86_compare_memory(&hot, step->kind == STEP_LOAD ? TIME : RETIREMENT,
                       in_line(cache, offsetof(struct memory_line, arrival)));
    x86_jump_if(&hot, CONDITION_BELOW, failure);
    emit_quick_hash(ENTRY, ADDRESS, CORE_STORE_BITS);
    x86_operate_on(&hot, OPERATION_ADD, ENTRY, ENTRY);
    x86_operate(&hot, OPERATION_ADD, TIME, step->latency);
    if (step->kind == STEP_STORE) {
        x86_store_32(&hot, IN_STORE(address), ADDRESS);
        x86_store_constant(&hot, false, IN_STORE(bytes), step->bytes);
        x86_store(&hot, IN_STORE(ready), TIME);
    } else if (step->kind == STEP_LOAD) {
        /* Without a branch: unless a store has this address, one as wide that is long done. */
        x86_move(&hot, SPARE, TIME);
        x86_operate_with_memory(&hot, OPERATION_COMPARE, false, ADDRESS, IN_STORE(address));
        x86_move_constant(&hot, ADDRESS, step->bytes);
        x86_load_if(&hot, CONDITION_EQUAL, true, SPARE, IN_STORE(ready));
        x86_load_if(&hot, CONDITION_EQUAL, false, ADDRESS, IN_STORE(bytes));
        x86_compare(&hot, TIME, SPARE);
        x86_move_if(&hot, CONDITION_BELOW, TIME, SPARE);
        x86_operate(&hot, OPERATION_COMPARE, ADDRESS, step->bytes);
    }
    x86_return(&hot);
    return routine;
}

static const uint8_t *access_routine(const struct core_step *step)
{
    uint32_t key = (uint32_t)step->latency << 16 | step->bytes << 8 | step->kind;
    size_t i = 0;
    while (routines.accesses[i].code && routines.accesses[i].key != key)
        i++;
    if (routines.accesses[i].key != key) {
        routines.accesses[i].key = key;
        routines.accesses[i].code = emit_access_routine(step);
    }
    return routines.accesses[i].code;
}

/* Takes a branch's key in SPARE, and sets the flags to equal if its memo has this outcome. */
static const uint8_t *emit_memo_routine(enum core_outcome outcome)
{
    const uint8_t *routine = hot.at;
    x86_operate_with_memory(&hot, OPERATION_ADD, true, SPARE, IN_CORE(predictor.recent));
    x86_move_constant(&hot, RAX, CORE_HASH_FACTOR);
    x86_multiply(&hot, RAX, SPARE);
    x86_move(&hot, ENTRY, RAX);
    x86_shift_right(&hot, true, ENTRY, 64 - PREDICTOR_MEMO_BITS);
    x86_shift_right(&hot, true, RAX, PREDICTOR_MEMO_TAG_SHIFT);
    if (outcome == BRANCH_INDIRECT)
        x86_operate_with_memory(&hot, OPERATION_ADD, true, RAX, IN_CORE(target));
    else
        x86_operate(&hot, OPERATION_ADD, RAX, outcome);
    x86_operate_with_memory(&hot, OPERATION_COMPARE, false, RAX,
                            at_offset(ENTRY, 2, offsetof(struct core, predictor.memos)));
    x86_return(&hot);
    return routine;
}

static void emit_history(struct memory history, unsigned shift)
{
    x86_load(&hot, SPARE, history);
    x86_shift_left(&hot, SPARE, shift);
    x86_operate_on(&hot, OPERATION_ADD, SPARE, RAX);
    x86_store(&hot, history, SPARE);
}

/* The mark of the place that lies so far from the one in SPARE. */
static struct memory emit_mark(int32_t distance)
{
    x86_lea_32(&hot, ENTRY, memory_at(SPARE, distance));
    x86_shift_right(&hot, false, ENTRY, (unsigned)__builtin_ctz(CORE_PLACES_IN_MARK));
    x86_operate(&hot, OPERATION_AND, ENTRY, CORE_MARKS - 1);
    return at_offset(ENTRY, 3, offsetof(struct core, marks));
}

/* Takes the path's signature in RAX, notes it, and loads the clocks. */
static const uint8_t *emit_begin_routine(bool is_indirect)
{
    const uint8_t *routine = hot.at;
    if (is_indirect)
        x86_operate_with_memory(&hot, OPERATION_ADD, true, RAX, IN_CORE(target));
    emit_history(IN_CORE(predictor.recent), PREDICTOR_RECENT_SHIFT);
    emit_history(IN_CORE(predictor.distant), 1);
    x86_load(&hot, SPARE, IN_CORE(places));
    x86_load(&hot, DISPATCH, IN_CORE(dispatch));
    emit_later(DISPATCH, emit_mark(-(int32_t)example->model.window));
    x86_load(&hot, RETIREMENT, IN_CORE(retirement));
    x86_return(&hot);
    return routine;
}

static void emit_store_clocks(void)
{
    x86_store(&hot, IN_CORE(dispatch), DISPATCH);
    x86_store(&hot, IN_CORE(retirement), RETIREMENT);
}

static void emit_routines(void)
{
    const uint8_t *failure;
    routines.fetch = begin_routine(&failure);
    emit_probe(&example->memory.code, failure);
    x86_return(&hot);
    for (int outcome = 0; outcome <= BRANCH_INDIRECT; outcome++)
        routines.memo[outcome] = emit_memo_routine(outcome);
    for (int is_indirect = 0; is_indirect < 2; is_indirect++)
        routines.begin[is_indirect] = emit_begin_routine(is_indirect);

    routines.run_step = hot.at;
    emit_store_clocks();
    emit_to_model(&hot, (uintptr_t)core_run_step, false);

    /* Takes the path's places in SPARE, of which there are some. */
    routines.finish = hot.at;
    emit_store_clocks();
    x86_operate_with_memory(&hot, OPERATION_ADD, true, SPARE, IN_CORE(places));
    x86_store(&hot, IN_CORE(places), SPARE);
    x86_store(&hot, emit_mark(0), RETIREMENT);
    x86_return(&hot);
}

static void emit_fetches(const struct core_path *path)
{
    for (unsigned line = 0; line < path->line_count; line++) {
        x86_move_constant(&hot, SPARE, (path->address >> CORE_LINE_SHIFT) + line);
        x86_call(&hot, routines.fetch);
        x86_jump_if(&hot, CONDITION_BELOW, cold.at);
    }
    emit_call_on(path, (uintptr_t)core_fetch);
    x86_jump(&cold, hot.at);
}

/* Asks the model unless the branch is beyond doubt, or has a memo. */
static void emit_branch_check(const struct core_path *path, unsigned index)
{
    const struct core_branch *branch = &core_path_branches(path)[index];
    const struct predictor_entry *own = &example->predictor.branches[predictor_index(branch->key)];
    uint8_t *is_sure = NULL;
    if (branch->outcome != BRANCH_INDIRECT) {
        int32_t confidence = PREDICTOR_SUREST << 8 * offsetof(struct predictor_entry, state);
        x86_load_32(&hot, RAX, at_offset(NO_REGISTER, 0, offset_of(own)));
        x86_operate(&hot, OPERATION_OR, RAX, confidence);
        x86_operate(&hot, OPERATION_COMPARE, RAX, confidence | branch->outcome);
        is_sure = x86_skip(&hot, SHORT_IF | CONDITION_EQUAL);
    }
    x86_move_constant(&hot, SPARE, branch->key);
    x86_call(&hot, routines.memo[branch->outcome]);
    x86_jump_if(&hot, CONDITION_NOT_EQUAL, cold.at);
    if (is_sure)
        x86_land(&hot, is_sure);

    emit_call_on(branch, (uintptr_t)core_mispredicts);
    x86_test_al(&cold);
    x86_jump_if(&cold, CONDITION_EQUAL, hot.at);
    x86_move_constant(&cold, PATH, (uintptr_t)path);
    x86_move_constant(&cold, R8, index);
    emit_to_model(&cold, (uintptr_t)core_finish_from_branch, false);
}

static void emit_finish(const struct core_path *path)
{
    x86_operate(&hot, OPERATION_ADD, DISPATCH, (int32_t)path->base);
    if (!path->places) {
        emit_store_clocks();
        x86_return(&hot);
        return;
    }
    if (path->places > CORE_PLACES_IN_MARK)
        x86_load(&hot, SPARE, IN_CORE(places));
    for (int back = CORE_PLACES_IN_MARK; back < path->places; back += CORE_PLACES_IN_MARK)
        x86_store(&hot, emit_mark(path->places - back), RETIREMENT);
    x86_move_constant(&hot, SPARE, path->places);
    x86_jump(&hot, routines.finish);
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

/* Leaves the step to the model, and goes back to its end. */
static void emit_slow_step(const struct generator *g, unsigned index)
{
    x86_move_constant(&cold, PATH, (uintptr_t)g->path);
    x86_move_constant(&cold, R8, index);
    emit_pushes();
    x86_call(&cold, routines.run_step);
    emit_pops();
    x86_load(&cold, DISPATCH, IN_CORE(dispatch));
    x86_load(&cold, RETIREMENT, IN_CORE(retirement));
    if (g->time_holds != SLOT_UNUSED)
        x86_load(&cold, TIME, slot_of(g->time_holds));
    x86_jump(&cold, hot.at);
}

static void emit_access(const struct core_path *path, const struct core_step *step)
{
    if (step->word) {
        x86_load(&hot, ADDRESS, memory_at(RECORD, step->word * (int32_t)sizeof(uint64_t)));
        if (step->offset)
            x86_operate(&hot, OPERATION_ADD, ADDRESS, step->offset);
    } else {
        x86_move_constant(&hot, ADDRESS, path->address + (uint64_t)(int64_t)step->offset);
    }
    x86_call(&hot, access_routine(step));
    x86_jump_if(&hot, CONDITION_BELOW, cold.at);
}

static bool is_access(const struct core_step *step)
{
    return step->kind != STEP_COMPUTE && step->kind != STEP_DIVIDE;
}

static void emit_turn(const struct core_step *step)
{
    struct memory free_at = at_offset(NO_REGISTER, 0, offset_of(&example->free_at[step->unit]));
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
    if (step->kind == STEP_STORE)
        emit_start(g, step->stored, CORE_NO_REGISTER);
    else
        emit_start(g, step->sources[0], step->sources[1]);
    if (step->kind == STEP_DIVIDE)
        emit_turn(step);
    if (is_access(step))
        emit_access(g->path, step);
    else if (step->latency)
        x86_operate(&hot, OPERATION_ADD, TIME, step->latency);
    if (step->kind == STEP_STORE || step->kind == STEP_PREFETCH)
        return;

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
        (8L + path->step_count + path->branch_count + path->line_count) * MOST_BYTES_OF_PART;
    return start + HOT_BYTES - hot.at > most && start + CYCLES_CODE_BYTES - cold.at > most;
}

core_runner *cycles_code_make(const struct core *core, const struct core_path *path)
{
    if (core->model.in_order || !make_room(path))
        return core_run;
    example = core;
    if (!routines.finish)
        emit_routines();
    for (unsigned i = 0; i < path->step_count; i++)
        if (is_access(&path->steps[i]))
            access_routine(&path->steps[i]);
    struct generator g = {.path = path, .time_holds = SLOT_UNUSED};
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        g.slack[slot] = path->base;

    hot.at += -(uintptr_t)hot.at % 16;
    core_runner *code = (core_runner *)hot.at;
    x86_operate(&hot, OPERATION_SUBTRACT, CORE, -BIAS);
    emit_fetches(path);
    for (unsigned i = 0; i < path->branch_count; i++)
        emit_branch_check(path, i);
    x86_move_constant(&hot, RAX, path->signature);
    x86_call(&hot, routines.begin[path->is_indirect]);
    x86_operate(&hot, OPERATION_ADD, RETIREMENT, (int32_t)path->base);
    for (unsigned i = 0; i < path->step_count; i++) {
        emit_step(&g, i);
        if (is_access(&path->steps[i]))
            emit_slow_step(&g, i);
    }
    emit_finish(path);
    return code;
}

void cycles_code_init(void *memory)
{
    hot.at = start = memory;
    cold.at = start + HOT_BYTES;
    routines = (struct routines){0};
}
