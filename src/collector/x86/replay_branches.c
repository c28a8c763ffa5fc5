/* The code that takes an exit's branches through the predictors of sim/branch.h. */
#include "collector/x86/replay_code.h"

static struct memory site_counter(const struct replay_job *job, uint32_t site)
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
static void emit_conditional(const struct replay_job *job, uint32_t site, bool taken)
{
    uint64_t address = fixed_address(job, job->sites[site].offset);
    struct memory counter = in_predictor(offsetof(struct branch_predictor, counters) +
                                         address % BRANCH_ADDRESSES * BRANCH_HISTORIES);
    counter.index = HISTORY;
    x86_load_byte(HOT, RAX, counter);
    x86_move_32(HOT, RDX, RAX);
    x86_operate(HOT, OPERATION_COMPARE, RAX, taken ? BRANCH_SUREST : 1);
    x86_operate(HOT, OPERATION_ADD_WITH_CARRY, RDX, taken ? 0 : -1);
    x86_store_byte(HOT, counter, RDX);
    x86_lea_32(HOT, HISTORY, memory_indexed(HISTORY, HISTORY, 0, taken));
    x86_operate(HOT, OPERATION_AND, HISTORY, BRANCH_HISTORIES - 1);
    if (!job->collecting)
        return;
    x86_shift_right(HOT, false, RAX, 1);
    if (taken)
        x86_operate(HOT, OPERATION_XOR, RAX, 1);
    x86_add_to_memory(HOT, site_counter(job, site), RAX);
    x86_lea(HOT, BCM_BI_BIM, memory_indexed(BCM_BI_BIM, RAX, 0, 0));
}

/* As branch_indirect. */
static void emit_indirect(const struct replay_job *job, uint32_t site, uint64_t target)
{
    uint64_t address = fixed_address(job, job->sites[site].offset);
    struct memory last = in_predictor(offsetof(struct branch_predictor, targets) +
                                      address % BRANCH_TARGETS * sizeof(uint64_t));
    x86_move_constant(HOT, RAX, target);
    x86_compare_memory(HOT, RAX, last);
    x86_store(HOT, last, RAX);
    if (!job->collecting)
        return;
    x86_set_eax_if(HOT, CONDITION_NOT_EQUAL);
    x86_add_to_memory(HOT, site_counter(job, site), RAX);
    x86_shift_left(HOT, RAX, METER_THIRD_SHIFT);
    x86_lea(HOT, BCM_BI_BIM, memory_indexed(BCM_BI_BIM, RAX, 0, 1 << METER_SECOND_SHIFT));
}

void replay_emit_branches(const struct replay_job *job)
{
    for (uint32_t i = 0; i < job->exit->sites; i++) {
        if (job->sites[i].kind == SITE_CONDITIONAL)
            emit_conditional(job, i, simulation_outcome(job->exit, i));
        else if (job->sites[i].kind == SITE_INDIRECT)
            emit_indirect(job, i, job->exit->target);
    }
}
