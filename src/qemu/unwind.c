#include "qemu/unwind.h"

#include "collector/shadow.h"
#include "collector/tree.h"

/* Stripped code may be known only by where the next function starts. */
static bool same_function(const struct place *a, const struct place *b)
{
    return a->object == b->object && a->next_symbol == b->next_symbol;
}

bool unwind_may_follow(uint32_t function, const struct transfer *transfer)
{
    const struct call_site *site = &transfer->site;
    struct place from = places_locate(site->address), to = places_locate(site->target);
    return callstack_may_unwind(function, transfer) ||
           (to.symbol && !places_is_entry(&to, site->target) && !same_function(&from, &to) &&
            from.section != SECTION_SKIPPED);
}

uint64_t unwind_return_address(const struct track *track, struct recording_node *node)
{
    const struct recording_arc *arc = node_arc(tree_chain_start(track, node));
    return arc->kind == ARC_CALL ? arc->return_address : 0;
}

/* An open call, or the start of a handler. */
struct open_call {
    uint64_t pointer; /* the caller's; 0 for none */
    uint64_t return_address;
    struct recording_node *caller;
};

/* Moves to the next older one, from a call whose `caller` is the running function at first. */
static bool next_call(const struct track *track, struct open_call *call)
{
    call->pointer += THREAD_POINTER_STEP;
    call->return_address = unwind_return_address(track, call->caller);
    call->caller = call->pointer <= THREAD_FIRST_POINTER ? shadow_get(track, call->pointer) : NULL;
    return call->caller;
}

/* The newest call that returns to the target. */
static struct open_call find_call(const struct thread *thread, uint64_t target)
{
    struct open_call call = {thread->pointer, 0, thread->track.node};
    while (next_call(&thread->track, &call))
        if (call.return_address == target)
            return call;
    return (struct open_call){0};
}

static uint64_t entry_of(const struct recording_node *node)
{
    return session->functions[node_function(node)].address;
}

/* The newest call that the function around the target has made. Without a symbol, that function is
 * the caller which was entered closest below the target. */
static struct open_call find_call_from(const struct thread *thread, const struct place *target,
                                       uint64_t address)
{
    struct open_call found = {0}, call = {thread->pointer, 0, thread->track.node};
    while (next_call(&thread->track, &call)) {
        if (!call.return_address)
            continue;
        /* A call that never returns can be a function's last instruction. */
        struct place caller = places_locate(call.return_address - 1);
        if (!same_function(&caller, target))
            continue;
        if (target->symbol)
            return call;
        uint64_t entry = entry_of(call.caller);
        if (entry <= address && (!found.pointer || entry > entry_of(found.caller)))
            found = call;
    }
    return found;
}

static void close_through(struct thread *thread, const struct open_call *call)
{
    while (thread_is_in_handler(thread) && thread->run[-1].pointer < call->pointer) {
        thread_leave_handler(thread);
        thread_finish_block(thread);
    }
    thread->pointer = call->pointer;
    callstack_land(&thread->track, call->caller);
}

/* Code that no open call accounts for, as in a resumed coroutine, runs on in a node that counts as
 * no call. */
static void resume(struct track *track, struct transfer transfer)
{
    uint32_t running = node_function(track->node);
    uint32_t function = callstack_callee(running, &transfer);
    if (function != running)
        callstack_enter(track, callstack_arc(running, &transfer, function), 0);
}

void unwind_transfer(struct thread *thread, struct transfer transfer)
{
    struct track *track = &thread->track;
    uint64_t address = transfer.site.target;
    uint64_t expected = unwind_return_address(track, track->node);
    struct place target = places_locate(address);
    if (transfer.kind == TRANSFER_RETURN && !expected) {
        callstack_leave_root(track, &transfer);
        return;
    }
    bool enters = places_is_entry(&target, address) && expected != address;
    struct open_call call = enters ? (struct open_call){0} : find_call(thread, address);
    if (!call.pointer && !enters)
        call = find_call_from(thread, &target, address);
    if (call.pointer) {
        close_through(thread, &call);
    } else if (enters || transfer.kind == TRANSFER_JUMP) {
        transfer.kind = TRANSFER_JUMP;
        callstack_enter_target(track, transfer);
    } else {
        resume(track, transfer);
    }
}
