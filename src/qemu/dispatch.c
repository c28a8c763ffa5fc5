#include "qemu/dispatch.h"

#include "collector/tree.h"
#include "qemu/nameless.h"
#include "qemu/signals.h"
#include "qemu/steps.h"
#include "qemu/unwind.h"

/* Whether the code's last instruction, by itself, leads to the address. */
static bool leads_to(const struct code *code, uint64_t address)
{
    const struct branch *branch = &code->branch;
    bool may_run_on =
        branch->conditional || branch->kind == BRANCH_NONE || branch->kind == BRANCH_SYSCALL;
    return (may_run_on && address == code->end) || (branch->target && address == branch->target);
}

static bool has_branched(const struct code *code, uint64_t address)
{
    const struct branch *branch = &code->branch;
    if (branch->kind == BRANCH_NONE || branch->kind == BRANCH_SYSCALL)
        return false;
    return !branch->conditional || address != code->end;
}

static bool is_signal(const struct thread *thread, uint64_t address)
{
    const struct code *last = thread->block->code;
    if (!signals_is_handler(address))
        return false;
    return !last || (!leads_to(last, address) && (!last->branch.indirect || thread->signals_due));
}

/* QEMU gives a block up halfway after a fault, or a write to code, and goes on from there. */
static bool was_cut_short(const struct thread *thread, uint64_t address)
{
    const struct code *last = thread->block->code;
    if (address < last->address || address >= last->end || leads_to(last, address))
        return false;
    if (!last->branch.indirect)
        return true;
    if (last->branch.kind == BRANCH_JUMP)
        return false;
    bool is_recursion = last->branch.kind == BRANCH_CALL || !thread->block->returns ||
                        address == unwind_return_address(&thread->track, thread->track.node);
    return address != last->address || !is_recursion;
}

static void count_up_to(struct thread *thread, uint64_t address)
{
    uint8_t instructions = 0;
    while (code_address_of(thread->block->code, instructions) < address)
        instructions++;
    thread_count_block(thread, (struct departure){.instructions = instructions});
}

static struct departure describe_departure(const struct code *last, uint64_t target)
{
    struct departure departure = {.instructions = last->count,
                                  .branched = has_branched(last, target)};
    if (!departure.branched)
        return departure;
    if (last->branch.kind == BRANCH_RETURN) {
        departure.kind = EXIT_RETURN;
        return departure;
    }
    departure.target = target;
    if (last->branch.kind == BRANCH_JUMP)
        departure.kind = last->branch.conditional ? EXIT_BRANCH : EXIT_JUMP;
    return departure;
}

static struct transfer describe_transfer(const struct thread *thread, uint64_t target)
{
    const struct code *last = thread->block->code;
    unsigned kind = has_branched(last, target) ? last->branch.kind : BRANCH_NONE;
    return (struct transfer){
        .kind = kind == BRANCH_CALL     ? TRANSFER_CALL
                : kind == BRANCH_RETURN ? TRANSFER_RETURN
                                        : TRANSFER_JUMP,
        .site = {code_address_of(last, last->count - 1U), target, last->end,
                 collector_object_at(last->address), last->branch.indirect},
        .stack_pointer = thread->pointer,
        /* As after a stub, whatever is at the target is entered. */
        .through_stub = kind == BRANCH_JUMP && nameless_is_tail_call(thread->block, target),
    };
}

/* Returns false if it has left the move to a step. */
static bool leave_block(struct thread *thread, const struct code *code)
{
    struct track *track = &thread->track;
    const struct code *last = thread->block->code;
    uint64_t target = code->address;
    struct departure departure = describe_departure(last, target);
    struct transfer transfer = describe_transfer(thread, target);
    uint32_t running = thread->block->function;
    bool is_foreseen = leads_to(last, target);
    tree_prepare_return(track, track->node);
    if (transfer.kind == TRANSFER_RETURN && track->node->minus_return == -target &&
        !steps_find(thread->block, NULL, thread->run->shape)) {
        steps_add(thread, NULL, departure, &transfer, 0);
        return false;
    }
    /* A handler can send the thread anywhere. */
    bool is_astray = !is_foreseen && !last->branch.indirect;
    bool unwinds =
        transfer.kind == TRANSFER_RETURN ||
        (transfer.kind == TRANSFER_JUMP && !is_foreseen && unwind_may_follow(running, &transfer));
    if (is_astray || unwinds) {
        departure.hides_jump = true;
        thread_count_block(thread,
                           is_astray ? (struct departure){.instructions = last->count} : departure);
        transfer.kind = is_astray ? TRANSFER_JUMP : transfer.kind;
        unwind_transfer(thread, transfer);
        return true;
    }

    /* Where QEMU ends a block without a branch depends on pages, and must make no call. */
    uint32_t function = last->branch.kind == BRANCH_NONE ? 0 : callstack_callee(running, &transfer);
    if (transfer.kind == TRANSFER_CALL)
        nameless_note_call(target);
    /* A stripped loader's lazy binder has no name to know it by. */
    if (function && last->is_plt_header)
        session->functions[function].rule.flags |= RULE_POP_ON_JUMP;
    bool is_special = function && callstack_is_special(running, &transfer, function);
    if (!is_special && (is_foreseen || !signals_is_handler(target))) {
        steps_add(thread, code, departure, &transfer, function);
        return false;
    }
    departure.hides_jump = function;
    thread_count_block(thread, departure);
    if (function)
        callstack_enter_target(track, transfer);
    if (transfer.kind == TRANSFER_CALL)
        thread->pointer -= THREAD_POINTER_STEP;
    return true;
}

static bool move(struct thread *thread, const struct code *code)
{
    if (is_signal(thread, code->address)) {
        thread->signals_due -= thread->signals_due > 0;
        thread_enter_handler(thread, code->address);
    } else if (thread->block->code && was_cut_short(thread, code->address)) {
        count_up_to(thread, code->address);
    } else if (thread->block->code) {
        return leave_block(thread, code);
    }
    return true;
}

bool dispatch(struct thread *thread, const struct code *code)
{
    thread_lock(thread);
    bool moved = move(thread, code);
    if (moved) {
        thread_do_chores(thread, code->address);
        thread->block = blocks_find(code, node_function(thread->track.node));
    }
    thread_unlock(thread);
    return moved;
}
