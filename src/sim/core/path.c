#include "sim/core/path.h"

enum {
    ITEM_LIMIT = UINT8_MAX + 1,
    STEPS_OF_OPERATION = CORE_SOURCES + CORE_RESULTS,
    STEPS_OF_ACCESS = 3,
};

static const uint8_t units[CLASS_COUNT] = {
#define X(name, unit) unit,
    CORE_CLASSES(X)
#undef X
};

struct planner {
    const struct core_model *model;
    struct core_path *path;
    const struct core_item *item;
    uint32_t busy[UNIT_COUNT]; /* for how long the path so far needs each unit */
    uint32_t operations;
    struct core_branch branches[ITEM_LIMIT];
    uint32_t bases[ITEM_LIMIT];
};

static struct core_step *add_step(struct planner *planner, enum core_step_kind kind,
                                  const uint8_t sources[2], uint8_t result, uint32_t latency)
{
    struct core_step *step = &planner->path->steps[planner->path->step_count++];
    *step = (struct core_step){.kind = (uint8_t)kind,
                               .sources = {sources[0], sources[1]},
                               .results = {result, SLOT_UNUSED},
                               .instruction = planner->item->instruction,
                               .latency = (uint16_t)latency};
    return step;
}

static void add_access(struct planner *planner, enum core_step_kind kind,
                       const struct core_access *access, uint8_t slot, uint32_t latency)
{
    struct core_step *step =
        add_step(planner, kind, planner->item->operation->address, slot, latency);
    step->word = access->word;
    step->bytes = access->bytes;
    step->offset = access->offset;
}

/* Leaves what was loaded in `slot`, and returns whether anything was. */
static bool add_loads(struct planner *planner, uint8_t slot)
{
    const struct core_item *item = planner->item;
    const struct core_operation *operation = item->operation;
    const struct core_model *model = planner->model;
    uint32_t latency = operation->vector_bytes ? model->vector_load_latency : model->d1_latency;
    bool loaded = false;
    for (unsigned i = 0; operation->loads && i < item->access_count; i++) {
        /* One that changes memory in place may be listed as a write alone. */
        if (item->accesses[i].writes && loaded)
            continue;
        if (operation->prefetches) {
            add_access(planner, STEP_PREFETCH, &item->accesses[i], SLOT_UNUSED, 0);
            continue;
        }
        add_access(planner, STEP_LOAD, &item->accesses[i], loaded ? SLOT_PARTIAL : slot, latency);
        if (loaded)
            add_step(planner, STEP_COMPUTE, (uint8_t[]){slot, SLOT_PARTIAL}, slot, 0);
        loaded = true;
    }
    return loaded;
}

static void add_stores(struct planner *planner, uint8_t slot)
{
    const struct core_item *item = planner->item;
    const struct core_model *model = planner->model;
    uint32_t latency =
        item->operation->vector_bytes ? model->vector_forward_latency : model->forward_latency;
    for (unsigned i = 0; item->operation->stores && i < item->access_count; i++) {
        struct core_access access = item->accesses[i];
        if (!access.writes && item->access_count > 1)
            continue;
        add_access(planner, STEP_STORE, &access, slot, latency);
        /* A load finds a store by its address, so this shows it one that it overlaps by half. */
        if (item->operation->vector_bytes && access.bytes >= 8 && access.bytes <= 16) {
            access.bytes /= 2;
            access.offset += access.bytes;
            add_access(planner, STEP_STORE, &access, slot, latency);
        }
    }
}

/* A step has two sources, so further ones are joined by steps that take no time. */
static void gather_sources(struct planner *planner, bool loaded, uint8_t pair[2])
{
    const uint8_t *sources = planner->item->operation->sources;
    pair[0] = loaded ? SLOT_LOADED : CORE_NO_REGISTER;
    pair[1] = CORE_NO_REGISTER;
    for (unsigned i = 0; i < CORE_SOURCES && sources[i]; i++) {
        if (pair[1]) {
            add_step(planner, STEP_COMPUTE, pair, SLOT_PARTIAL, 0);
            pair[0] = SLOT_PARTIAL;
        }
        pair[pair[0] != CORE_NO_REGISTER] = sources[i];
    }
}

/* How many passes through a unit the operation's vectors take. */
static uint32_t passes(const struct planner *planner)
{
    uint32_t bytes = planner->item->operation->vector_bytes;
    return bytes > planner->model->vector_bytes ? bytes / planner->model->vector_bytes : 1;
}

/* Returns the slot that has the result. */
static uint8_t add_computation(struct planner *planner, const uint8_t sources[2])
{
    const struct core_operation *operation = planner->item->operation;
    struct core_timing timing = planner->model->classes[operation->class];
    const uint8_t *results = operation->results;
    uint8_t result = results[0] ? results[0] : SLOT_PARTIAL;
    struct core_step *step = add_step(planner, STEP_COMPUTE, sources, result, timing.latency);
    if (results[1])
        step->results[1] = results[1];
    if (units[operation->class] >= UNIT_DIVIDER) {
        uint32_t interval = timing.interval * passes(planner);
        step->kind = STEP_DIVIDE;
        step->unit = units[operation->class];
        step->interval = (uint16_t)core_earlier(interval, UINT16_MAX);
    }
    for (unsigned i = 2; i < CORE_RESULTS && results[i]; i++)
        add_step(planner, STEP_COMPUTE, (uint8_t[]){result, CORE_NO_REGISTER}, results[i], 0);
    return result;
}

static void add_branch(struct planner *planner, const uint8_t sources[2], enum core_outcome outcome)
{
    struct core_path *path = planner->path;
    path->is_indirect = outcome == BRANCH_INDIRECT;
    planner->branches[path->branch_count++] =
        (struct core_branch){.key = (uint32_t)(core_hash(planner->item->address) >> 33),
                             .base = path->base,
                             .steps = path->step_count,
                             .sources = {sources[0], sources[1]},
                             .instruction = planner->item->instruction,
                             .outcome = (uint8_t)outcome};
}

static void add_steps(struct planner *planner, bool taken)
{
    const struct core_operation *operation = planner->item->operation;
    bool only_moves = operation->class == CLASS_move && !operation->results[1];
    if (only_moves && operation->results[0] && !operation->sources[0] &&
        planner->item->access_count == 1 && operation->loads) {
        add_loads(planner, operation->results[0]);
        return;
    }
    uint8_t sources[2];
    gather_sources(planner, add_loads(planner, SLOT_LOADED), sources);
    if (operation->control == CONTROL_CONDITIONAL)
        add_branch(planner, sources, taken ? BRANCH_TAKEN : BRANCH_NOT_TAKEN);
    if (operation->control == CONTROL_INDIRECT)
        add_branch(planner, sources, BRANCH_INDIRECT);
    bool is_branch = operation->control && operation->control != CONTROL_ROUND;
    bool computes = operation->results[0] || (operation->stores && (!only_moves || sources[1]));
    uint8_t result = computes && !is_branch ? add_computation(planner, sources) : sources[0];
    add_stores(planner, is_branch ? CORE_NO_REGISTER : result);
}

static void raise_base(struct planner *planner, uint32_t base)
{
    if (base <= planner->path->base)
        return;
    planner->path->base = planner->bases[planner->item->instruction] = base;
}

static void occupy(struct planner *planner, enum core_unit unit, uint32_t ticks)
{
    if (unit == UNIT_DISPATCH)
        planner->busy[unit] = planner->path->base;
    planner->busy[unit] += ticks;
    if (unit < UNIT_DIVIDER)
        raise_base(planner, planner->busy[unit]);
}

static void add_base(struct planner *planner, bool is_fused)
{
    const struct core_item *item = planner->item;
    const struct core_operation *operation = item->operation;
    const struct core_model *model = planner->model;
    uint32_t interval = model->classes[operation->class].interval * passes(planner);
    if (operation->class == CLASS_string_byte) {
        occupy(planner, UNIT_DISPATCH, item->access_count ? interval * item->accesses->bytes : 0);
        return;
    }
    planner->operations += is_fused ? 0 : passes(planner);
    raise_base(planner, planner->operations * CORE_TICKS / model->width);
    occupy(planner, units[operation->class], interval);
    /* The special units share their ports with the plain ones. */
    if (operation->vector_bytes && operation->class != CLASS_move &&
        operation->class != CLASS_vector)
        occupy(planner, UNIT_VECTOR, model->classes[CLASS_vector].interval * passes(planner));
    if (operation->loads)
        occupy(planner, UNIT_LOAD,
               operation->vector_bytes ? model->vector_load_interval * passes(planner)
                                       : model->load_interval);
    if (operation->stores)
        occupy(planner, UNIT_STORE, model->store_interval * passes(planner));
    if (operation->control)
        occupy(planner, UNIT_BRANCH, model->branch_interval);
}

/* The least time of a path that ends so; 0 if it runs straight on. */
static uint32_t redirection(const struct core_model *model, enum core_control control, bool taken)
{
    return control == CONTROL_INDIRECT ? model->indirect_interval
           : control == CONTROL_CALL   ? model->call_interval
           : control == CONTROL_JUMP || (control == CONTROL_CONDITIONAL && taken)
               ? model->taken_interval
               : 0;
}

/* Whether a step or branch after this one reads the flags, before a step replaces them. */
static bool flags_are_needed(const struct planner *planner, unsigned branch)
{
    const struct core_path *path = planner->path;
    const struct core_branch *next = &planner->branches[branch + 1];
    unsigned end = branch + 1 < path->branch_count ? next->steps : path->step_count;
    for (unsigned i = planner->branches[branch].steps; i < end; i++) {
        const struct core_step *step = &path->steps[i];
        if (step->sources[0] == CORE_FLAGS || step->sources[1] == CORE_FLAGS)
            return true;
        if (step->results[0] == CORE_FLAGS || step->results[1] == CORE_FLAGS)
            return step->kind == STEP_STORE;
    }
    return branch + 1 < path->branch_count;
}

/* When a comparison ends matters only if its branch is mispredicted, so the branch takes it over.
 */
static void fold_comparisons(struct planner *planner)
{
    struct core_path *path = planner->path;
    unsigned kept = 0;
    unsigned next = 0;
    for (unsigned i = 0; i < path->branch_count; i++) {
        struct core_branch *branch = &planner->branches[i];
        const struct core_step *last = &path->steps[branch->steps] - (branch->steps > next);
        bool folds = branch->steps > next && last->kind == STEP_COMPUTE &&
                     last->results[0] == CORE_FLAGS && last->results[1] == SLOT_UNUSED &&
                     branch->sources[0] == CORE_FLAGS && !branch->sources[1] &&
                     !flags_are_needed(planner, i);
        if (folds) {
            branch->sources[0] = last->sources[0];
            branch->sources[1] = last->sources[1];
            branch->latency = last->latency;
        }
        while (next < branch->steps)
            path->steps[kept++] = path->steps[next++];
        kept -= folds;
        branch->steps = (uint16_t)kept;
    }
    while (next < path->step_count)
        path->steps[kept++] = path->steps[next++];
    path->step_count = (uint16_t)kept;
}

/* Nearly every instruction writes the flags, and few read them. */
static void drop_dead_flags(const struct planner *planner)
{
    struct core_path *path = planner->path;
    bool live = true;
    for (unsigned at = path->step_count, branches = path->branch_count; at--;) {
        struct core_step *step = &path->steps[at];
        for (; branches && planner->branches[branches - 1].steps > at; branches--)
            live = true;
        for (int i = 0; i < 2 && step->kind != STEP_STORE; i++) {
            if (step->results[i] != CORE_FLAGS)
                continue;
            step->results[i] = live ? CORE_FLAGS : SLOT_UNUSED;
            live = false;
        }
        live |= step->sources[0] == CORE_FLAGS || step->sources[1] == CORE_FLAGS;
    }
}

static void measure_tails(struct core_path *path)
{
    uint16_t tails[SLOT_COUNT] = {0};
    for (struct core_step *step = path->steps + path->step_count; step-- > path->steps;) {
        if (step->kind == STEP_STORE)
            continue;
        uint64_t tail = core_later(tails[step->results[0]], tails[step->results[1]]);
        tails[step->results[0]] = tails[step->results[1]] = 0;
        if (step->kind == STEP_LOAD)
            step->tail = (uint16_t)tail;
        tail = core_earlier(tail + step->latency, UINT16_MAX);
        for (int i = 0; i < 2 && step->kind != STEP_PREFETCH; i++)
            tails[step->sources[i]] = (uint16_t)core_later(tails[step->sources[i]], tail);
    }
}

static size_t path_bytes(size_t steps, size_t branches, size_t instructions)
{
    return sizeof(struct core_path) + steps * sizeof(struct core_step) +
           branches * sizeof(struct core_branch) + (instructions + 1) / 2 * 2 * sizeof(uint32_t);
}

size_t core_path_room(const struct core_route *route)
{
    size_t steps = 0;
    for (unsigned i = 0; i < route->item_count; i++)
        steps += STEPS_OF_OPERATION + STEPS_OF_ACCESS * route->items[i].access_count;
    return path_bytes(steps, route->item_count, ITEM_LIMIT);
}

size_t core_path_plan(struct core_path *path, const struct core_route *route,
                      const struct core_model *model)
{
    uint64_t last_byte = route->address + route->bytes - (route->bytes > 0);
    *path = (struct core_path){.address = route->address,
                               .signature = (uint32_t)(core_hash(last_byte) >> 33),
                               .line_count = (uint8_t)((last_byte >> CORE_LINE_SHIFT) -
                                                       (route->address >> CORE_LINE_SHIFT) + 1)};
    /* Field by field: to clear the large arrays would take longer than all the rest. */
    struct planner planner;
    planner.model = model;
    planner.path = path;
    planner.operations = 0;
    for (int unit = 0; unit < UNIT_COUNT; unit++)
        planner.busy[unit] = 0;

    for (unsigned i = 0; i < route->item_count; i++) {
        const struct core_item *item = planner.item = &route->items[i];
        enum core_control control = item->operation->control;
        bool is_last = i + 1 == route->item_count;
        while (path->instruction_count <= item->instruction)
            planner.bases[path->instruction_count++] = path->base;
        /* Only the way out of a string instruction pays for starting it. */
        if (!is_last && item[1].operation->control == CONTROL_ROUND)
            continue;
        add_base(&planner, control == CONTROL_CONDITIONAL && i && item[-1].operation->is_fusible);
        add_steps(&planner, is_last && route->branches);
        raise_base(&planner, redirection(model, control, is_last && route->branches));
    }
    if (!model->in_order)
        fold_comparisons(&planner);
    drop_dead_flags(&planner);
    measure_tails(path);
    path->places = (uint16_t)planner.operations;

    struct core_branch *branches = (struct core_branch *)core_path_branches(path);
    for (unsigned i = 0; i < path->branch_count; i++)
        branches[i] = planner.branches[i];
    uint32_t *bases = (uint32_t *)core_path_bases(path);
    for (unsigned i = 0; i < path->instruction_count; i++)
        bases[i] = planner.bases[i];
    return path_bytes(path->step_count, path->branch_count, path->instruction_count);
}
