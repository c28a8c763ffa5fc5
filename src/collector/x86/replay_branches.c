/* The code that takes an exit's branches through the predictors of sim/branch.h. */
#include "collector/x86/replay_code.h"

/* Writes the event that counts if the branch is mispredicted. rdx has the record's head, with
 * `*held` in place of its exit, and so becomes a struct bundle_event.
 *     add rdx, site - held; mov [mispredictions + 8 * count], rdx */
static void emit_event(const struct replay_job *job, uint32_t site, uint32_t *held)
{
    site += job->block->first_site;
    x86_operate(HOT, OPERATION_ADD, RDX, (int32_t)(site - *held));
    *held = site;
    x86_store(HOT, next_misprediction(), RDX);
}

/* Adds the carry flag to the count, or its opposite. */
static void emit_count_if(bool carry)
{
    x86_operate(HOT, carry ? OPERATION_ADD_WITH_CARRY : OPERATION_SUBTRACT_WITH_BORROW,
                MISPREDICTIONS, carry ? 0 : -1);
}

static struct memory in_predictor(size_t offset)
{
    return in_simulator(offsetof(struct simulator, branches) + offset);
}

/* As branch_conditional.
 *     movzx eax, byte [counters + history]
 *     cmp al, 3; adc byte [counters + history], 0          or   cmp al, 1; adc ..., -1
 *     cmp al, 2; adc count, 0                              or   ...; sbb count, -1
 *     lea history, [2 * history + taken]; and history, 127 */
static void emit_conditional(const struct replay_job *job, uint32_t site, bool taken)
{
    uint64_t address = fixed_address(job, job->sites[site].offset);
    struct memory counter = in_predictor(offsetof(struct branch_predictor, counters) +
                                         address % BRANCH_ADDRESSES * BRANCH_HISTORIES);
    counter.index = HISTORY;
    x86_load_byte(HOT, RAX, counter);
    x86_operate_on_al(HOT, OPERATION_COMPARE, taken ? BRANCH_SUREST : 1);
    x86_operate_on_byte(HOT, OPERATION_ADD_WITH_CARRY, counter, taken ? 0 : -1);
    x86_operate_on_al(HOT, OPERATION_COMPARE, 2);
    emit_count_if(taken);
    x86_lea_32(HOT, HISTORY, memory_indexed(HISTORY, HISTORY, 0, taken));
    x86_operate(HOT, OPERATION_AND, HISTORY, BRANCH_HISTORIES - 1);
}

/* As branch_indirect. */
static void emit_indirect(const struct replay_job *job, uint32_t site, uint64_t target)
{
    uint64_t address = fixed_address(job, job->sites[site].offset);
    struct memory last = in_predictor(offsetof(struct branch_predictor, targets) +
                                      address % BRANCH_TARGETS * sizeof(uint64_t));
    x86_move_constant(HOT, RAX, target);
    x86_load(HOT, RSI, last);
    x86_store(HOT, last, RAX);
    x86_operate_on(HOT, OPERATION_XOR, RSI, RAX);
    x86_operate(HOT, OPERATION_COMPARE, RSI, 1);
    emit_count_if(false);
}

bool replay_emit_branches(const struct replay_job *job)
{
    bool has_any = false;
    uint32_t held = (uint32_t)(job->exit - session->exits);
    for (uint32_t i = 0; i < job->exit->sites; i++) {
        uint8_t kind = job->sites[i].kind;
        if (kind != SITE_CONDITIONAL && kind != SITE_INDIRECT)
            continue;
        if (!has_any)
            x86_load(HOT, RDX, logged(0));
        has_any = true;
        emit_event(job, i, &held);
        if (kind == SITE_CONDITIONAL)
            emit_conditional(job, i, simulation_outcome(job->exit, i));
        else
            emit_indirect(job, i, job->exit->target);
    }
    return has_any;
}
