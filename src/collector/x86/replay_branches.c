/* The code that takes an exit's branches through the predictors of sim/branch.h. */
#include "collector/x86/replay_code.h"

/* Notes a misprediction if eax is 1, and none if it is 0.
 *     mov dword [end], site; mov [end + 4], node
 *     lea end, [end + 8 * rax] */
static void emit_note(const struct replay_job *job, uint32_t site)
{
    x86_store_constant(HOT, false, memory_at(MISPREDICTIONS_END, 0), job->block->first_site + site);
    x86_store_32(HOT, memory_at(MISPREDICTIONS_END, sizeof(uint32_t)), NODE);
    x86_lea(HOT, MISPREDICTIONS_END, memory_indexed(MISPREDICTIONS_END, RAX, 3, 0));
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
    x86_shift_right(HOT, false, RAX, 1);
    if (taken)
        x86_operate(HOT, OPERATION_XOR, RAX, 1);
    emit_note(job, site);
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
    x86_set_eax_if(HOT, CONDITION_NOT_EQUAL);
    emit_note(job, site);
}

bool replay_emit_branches(const struct replay_job *job)
{
    bool has_any = false;
    for (uint32_t i = 0; i < job->exit->sites; i++) {
        uint8_t kind = job->sites[i].kind;
        if (kind != SITE_CONDITIONAL && kind != SITE_INDIRECT)
            continue;
        if (!has_any)
            x86_load_32(HOT, NODE, logged_node());
        has_any = true;
        if (kind == SITE_CONDITIONAL)
            emit_conditional(job, i, simulation_outcome(job->exit, i));
        else
            emit_indirect(job, i, job->exit->target);
    }
    return has_any;
}
