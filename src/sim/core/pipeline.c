#include "sim/core/pipeline.h"

#define INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(condition, 0)

_Static_assert(CORE_WINDOW_LIMIT + 4 * CORE_PLACES_IN_MARK <= CORE_MARKS * CORE_PLACES_IN_MARK,
               "the marks reach back over a window");

/* The core's clocks, held in registers while a path runs. */
struct clocks {
    uint64_t dispatch;   /* at the path's start */
    uint64_t retirement; /* at its end, unless it has to wait further */
};

struct run {
    const struct core_path *path;
    const uint64_t *record;
    uint64_t *waits;
};

size_t core_bytes(const struct core_model *model)
{
    return sizeof(struct core) + core_memory_bytes(model) + predictor_bytes(model);
}

void core_init(struct core *core, const struct core_model *model, core_charge *charge,
               void *context)
{
    core->model = *model;
    core->charge = charge;
    core->context = context;
    core_memory_init(&core->memory, &core->model, core->tables);
    predictor_init(&core->predictor, model, core->tables + core_memory_bytes(model));
}

/* Returns the later of the two times. */
static uint64_t stall(struct core *core, uint64_t retirement, uint64_t until, unsigned instruction,
                      enum core_cause cause)
{
    if (until <= retirement)
        return retirement;
    core->charge(core->context, instruction, cause, until - retirement);
    return until;
}

static uint64_t stall_for_line(struct core *core, uint64_t retirement, uint64_t until,
                               unsigned instruction, const struct memory_line *line)
{
    if (until <= retirement)
        return retirement;
    uint64_t translated = retirement + (until - retirement) * line->tlb_share / MEMORY_WHOLE_SHARE;
    stall(core, retirement, translated, instruction, CAUSE_TLB);
    return stall(core, translated, until, instruction, line->cause);
}

INLINE void retire(struct clocks *clocks, uint64_t done, uint64_t *wait)
{
    uint64_t later = core_later(clocks->retirement, done);
    *wait += later - clocks->retirement;
    clocks->retirement = later;
}

INLINE uint64_t address_of(struct run run, const struct core_step *step)
{
    uint64_t word = run.record[step->word];
    return (step->word ? word : run.path->address) + (uint64_t)(int64_t)step->offset;
}

INLINE struct core_store *store_at(struct core *core, uint64_t address)
{
    return &core->stores[core_quick_hash(address, CORE_STORE_BITS)];
}

INLINE const struct memory_line *data_line(struct core *core, const struct core_step *step,
                                           uint64_t instruction, uint64_t address,
                                           uint64_t dispatched, uint64_t issued)
{
    const struct memory_line *line = core_memory_probe(&core->memory.data, address);
    if (RARELY(!line))
        line = core_memory_fetch(&core->memory, &core->memory.data,
                                 &(struct memory_request){address, instruction + step->instruction,
                                                          dispatched, issued, core->places,
                                                          step->kind == STEP_STORE});
    return line;
}

/* Returns when the data is there. */
INLINE uint64_t load(struct core *core, struct clocks *clocks, struct run run,
                     const struct core_step *step, uint64_t start)
{
    uint64_t address = address_of(run, step);
    const struct memory_line *line =
        data_line(core, step, run.path->address, address, clocks->dispatch, start);
    struct core_store *store = store_at(core, address);
    bool forwards = store->address == (uint32_t)address;
    uint64_t done = core_later(start + step->latency, store->ready & -(uint64_t)forwards);
    if (RARELY(forwards & (store->bytes < step->bytes))) {
        uint32_t delay = core->model.failed_forward_latency;
        if (store->ready + delay > start)
            done = core_later(start, store->ready) + delay;
        else
            store->bytes = UINT32_MAX;
    }
    if (RARELY(line->arrival > start) && !forwards) {
        done = line->arrival + step->latency;
        /* The miss is also to blame if it only makes those wait that use the data. */
        uint64_t until =
            core_earlier(done + step->tail, clocks->retirement + line->arrival - start);
        clocks->retirement =
            stall_for_line(core, clocks->retirement, until, step->instruction, line);
    }
    return done;
}

/* A store retires before its line arrives, but only so many can wait like that. */
INLINE void store(struct core *core, struct clocks *clocks, struct run run,
                  const struct core_step *step, uint64_t start)
{
    uint64_t address = address_of(run, step);
    const struct memory_line *line =
        data_line(core, step, run.path->address, address, clocks->dispatch, start);
    uint64_t ready = core_later(core->ready[step->stored], clocks->dispatch) + step->latency;
    *store_at(core, address) = (struct core_store){(uint32_t)address, step->bytes, ready};
    if (RARELY(line->arrival > clocks->retirement + core->model.store_lead))
        clocks->retirement =
            stall_for_line(core, clocks->retirement, line->arrival - core->model.store_lead,
                           step->instruction, line);
}

INLINE void time_steps(struct core *core, struct clocks *clocks, struct run run, unsigned first,
                       unsigned end, bool in_order)
{
    uint64_t *wait = run.waits + first;
    for (const struct core_step *step = run.path->steps + first, *stop = run.path->steps + end;
         step < stop; step++, wait++) {
        /* Out of order, where in its path an operation is dispatched hardly matters. */
        uint32_t base = in_order ? core_path_bases(run.path)[step->instruction] : 0;
        uint64_t start =
            core_later(core_later(clocks->dispatch + base, core->ready[step->sources[0]]),
                       core->ready[step->sources[1]]);
        uint64_t done;
        if (in_order)
            clocks->dispatch = start - base;
        if (step->kind == STEP_COMPUTE) {
            done = start + step->latency;
        } else if (step->kind == STEP_LOAD) {
            done = load(core, clocks, run, step, start);
        } else if (step->kind == STEP_STORE) {
            store(core, clocks, run, step, start);
            continue;
        } else if (step->kind == STEP_DIVIDE) {
            uint64_t turn = core_later(core->free_at[step->unit], clocks->dispatch);
            core->free_at[step->unit] = turn + step->interval;
            done = core_later(start, turn) + step->latency;
        } else {
            data_line(core, step, run.path->address, address_of(run, step), clocks->dispatch,
                      start);
            continue;
        }
        core->ready[step->results[0]] = core->ready[step->results[1]] = done;
        retire(clocks, done, wait);
    }
}

static __attribute__((noinline)) struct clocks
run_steps(struct core *core, struct clocks clocks, struct run run, unsigned first, unsigned end)
{
    if (core->model.in_order)
        time_steps(core, &clocks, run, first, end, true);
    else
        time_steps(core, &clocks, run, first, end, false);
    return clocks;
}

/* Runs the steps up to a mispredicted branch, and starts again behind it. */
static struct clocks recover(struct core *core, struct clocks clocks, struct run run,
                             unsigned first, const struct core_branch *branch)
{
    clocks = run_steps(core, clocks, run, first, branch->steps);
    uint64_t operands =
        core_later(core->ready[branch->sources[0]], core->ready[branch->sources[1]]);
    core->restart = core_later(clocks.dispatch + branch->base, operands + branch->latency) +
                    core->model.mispredict_penalty;
    clocks.dispatch = core->restart - branch->base;
    clocks.retirement = stall(core, clocks.retirement, clocks.dispatch + run.path->base,
                              branch->instruction, CAUSE_BRANCH);
    return clocks;
}

INLINE uint64_t *mark_of(struct core *core, uint64_t place)
{
    return &core->marks[place / CORE_PLACES_IN_MARK % CORE_MARKS];
}

/* Whatever holds up dispatch here has been charged, when it held up retirement. */
INLINE struct clocks begin(struct core *core, const struct core_path *path)
{
    uint64_t room = *mark_of(core, core->places - core->model.window);
    return (struct clocks){core_later(core->dispatch, room), core->retirement + path->base};
}

INLINE void finish(struct core *core, struct clocks clocks, struct run run, unsigned first)
{
    const struct core_path *path = run.path;
    clocks = run_steps(core, clocks, run, first, path->step_count);
    core->dispatch = clocks.dispatch + path->base;
    core->retirement = clocks.retirement;
    core->places += path->places;
    for (int back = 0; back < path->places; back += CORE_PLACES_IN_MARK)
        *mark_of(core, core->places - (unsigned)back) = clocks.retirement;
}

bool core_mispredicts(struct core *core, const struct core_branch *branch)
{
    struct predictor *predictor = &core->predictor;
    if (branch->outcome == BRANCH_INDIRECT)
        return predictor_misses(predictor, &predictor->targets, branch->key,
                                (uint16_t)core->target);
    return predictor_misses(predictor, &predictor->directions, branch->key, branch->outcome);
}

/* The steps before `first` have run, and the branches before `next` have been predicted. */
INLINE void run_branches(struct core *core, struct clocks clocks, struct run run, unsigned first,
                         unsigned next)
{
    const struct core_path *path = run.path;
    const struct core_branch *branches = core_path_branches(path);
    for (; next < path->branch_count; next++) {
        if (RARELY(core_mispredicts(core, &branches[next]))) {
            clocks = recover(core, clocks, run, first, &branches[next]);
            first = branches[next].steps;
        }
    }
    predictor_follow(&core->predictor, path->signature + (path->is_indirect ? core->target : 0));
    finish(core, clocks, run, first);
}

/* Code is fetched ahead of dispatch, but not from before the last misprediction. */
static void fetch_line(struct core *core, const struct core_path *path, uint64_t address)
{
    uint64_t dispatch = begin(core, path).dispatch;
    uint64_t lead = core->model.fetch_lead;
    uint64_t issued = core_later(core->restart + lead, dispatch) - lead;
    const struct memory_line *line =
        core_memory_fetch(&core->memory, &core->memory.code,
                          &(struct memory_request){address, 0, issued, issued, 0, false});
    if (line->arrival >= issued)
        core->dispatch = core_later(dispatch, line->arrival) + core->model.decode_penalty;
    core->retirement = stall(core, core->retirement, core->dispatch, 0, CAUSE_FETCH);
}

void core_fetch(struct core *core, const struct core_path *path)
{
    for (unsigned line = 0; line < path->line_count; line++) {
        uint64_t address = path->address + (line << CORE_LINE_SHIFT);
        if (RARELY(!core_memory_probe(&core->memory.code, address)))
            fetch_line(core, path, address);
    }
}

void core_run(struct core *core, const uint64_t *record, uint64_t *waits,
              const struct core_path *path)
{
    core_fetch(core, path);
    run_branches(core, begin(core, path), (struct run){path, record, waits}, 0, 0);
}

void core_finish_from_branch(struct core *core, const uint64_t *record, uint64_t *waits,
                             const struct core_path *path, unsigned index)
{
    struct run run = {path, record, waits};
    const struct core_branch *branch = &core_path_branches(path)[index];
    run_branches(core, recover(core, begin(core, path), run, 0, branch), run, branch->steps,
                 index + 1);
}

void core_run_step(struct core *core, const uint64_t *record, uint64_t *waits,
                   const struct core_path *path, unsigned index)
{
    struct clocks clocks = {core->dispatch, core->retirement};
    time_steps(core, &clocks, (struct run){path, record, waits}, index, index + 1, false);
    core->retirement = clocks.retirement;
}
