/* A model of a processor core, which tells how long a run of instructions takes, and why.
 *
 * It keeps two clocks. *Dispatch* moves on by each path's base; it stops while the window is full
 * or code is being fetched, and starts afresh after a misprediction. An operation starts once it is
 * dispatched and its operands are ready, so all in the window overlap unless they depend on each
 * other. *Retirement* follows in the program's order, and is the time that counts: each tick by
 * which it falls behind is charged to the instruction that it waits for.
 *
 * No cycle is simulated by itself, and the same paths and addresses always give the same times.
 * Freestanding. */
#ifndef FINEGRIND_SIM_CORE_PIPELINE_H
#define FINEGRIND_SIM_CORE_PIPELINE_H

#include "sim/core/memory.h"
#include "sim/core/path.h"
#include "sim/core/predictor.h"

enum {
    CORE_STORE_BITS = 9,
    CORE_PLACES_IN_MARK = 16,
    CORE_MARKS = 128,
};

/* Takes the ticks that an instruction of the running path has lost, unless by CAUSE_BASE or
 * CAUSE_DEPENDENCE. */
typedef void core_charge(void *context, unsigned instruction, enum core_cause cause,
                         uint64_t ticks);

struct core {
    uint64_t ready[SLOT_COUNT];
    uint64_t dispatch, retirement;
    uint64_t restart;           /* of fetching, after the last misprediction */
    uint64_t places;            /* of the window, all that were ever taken */
    uint64_t marks[CORE_MARKS]; /* when each few of the last places were freed */
    uint64_t free_at[UNIT_COUNT];
    uint64_t target; /* see core_target */
    core_charge *charge;
    void *context;
    struct core_model model;
    struct core_store {
        uint32_t address, bytes;
        uint64_t ready;
    } stores[1 << CORE_STORE_BITS];
    struct memory_system memory;
    struct predictor predictor;
    _Alignas(64) char tables[];
};

/* `core` is this much zeroed memory. */
size_t core_bytes(const struct core_model *model);
void core_init(struct core *core, const struct core_model *model, core_charge *charge,
               void *context);

/* What `target` must be while a path runs that ends in an indirect branch to this address. */
static inline uint16_t core_target(uint64_t address)
{
    return (uint16_t)(core_hash(address) >> 48);
}

/* Runs a path, which was planned for the same model. `record` has the words of its addresses.
 * Retirement moves on by the path's base, by what is charged, and by what is added to `waits`: each
 * step's ticks of CAUSE_DEPENDENCE. */
typedef void core_runner(struct core *core, const uint64_t *record, uint64_t *waits,
                         const struct core_path *path);
core_runner core_run;

/* The rest serve code that is generated for one path, and leaves all that is rare to them. */

/* The first part of core_run: waits for the path's code. */
void core_fetch(struct core *core, const struct core_path *path);

/* Learns from a branch, and returns whether it was mispredicted. */
bool core_mispredicts(struct core *core, const struct core_branch *branch);

/* The first does all that core_run would, after core_fetch, once it had found this branch to
 * be the path's first misprediction. The second runs one step, while the core's two
 * clocks are those of the path under way. */
typedef void core_helper(struct core *core, const uint64_t *record, uint64_t *waits,
                         const struct core_path *path, unsigned index);
core_helper core_finish_from_branch, core_run_step;

#endif
