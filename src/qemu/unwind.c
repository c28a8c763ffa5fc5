#include "qemu/unwind.h"

static bool is_function_start(const struct place *place, uint64_t address)
{
    return place->symbol && place->symbol->start == address;
}

/* Stripped code may be known only by where the next function starts. */
static bool same_function(const struct place *a, const struct place *b)
{
    return a->object == b->object && a->next_symbol == b->next_symbol;
}

bool unwind_may_follow(const struct call_site *site)
{
    struct place from = contexts_locate(site->address), to = contexts_locate(site->target);
    return to.symbol && !is_function_start(&to, site->target) && !same_function(&from, &to) &&
           from.section != SECTION_SKIPPED;
}

static uint64_t return_address_of(const struct recording_frame *frame)
{
    return frame->return_address & FRAME_ADDRESS_MASK;
}

/* The newest frame that returns to the target, or NULL. */
static const struct recording_frame *find_call(const struct track *track, uint64_t target)
{
    for (const struct recording_frame *frame = frames_top(track); frame < track->frames_end;
         frame++)
        if (return_address_of(frame) == target)
            return frame;
    return NULL;
}

static uint64_t entry_of_caller(const struct recording_frame *frame)
{
    const struct recording_context *caller = &session->contexts[session->arcs[frame->arc].caller];
    return session->functions[caller->function].address;
}

/* The newest frame that the function around the target has opened by a call, or NULL. Without a
 * symbol, that function is the caller which was entered closest below the target. */
static const struct recording_frame *find_call_from(const struct track *track,
                                                    const struct place *target, uint64_t address)
{
    const struct recording_frame *found = NULL;
    for (const struct recording_frame *frame = frames_top(track); frame < track->frames_end;
         frame++) {
        if (!return_address_of(frame) || frame[0].stack_pointer == frame[1].stack_pointer)
            continue;
        /* A call that never returns can be a function's last instruction. */
        struct place caller = contexts_locate(return_address_of(frame) - 1);
        if (!same_function(&caller, target))
            continue;
        if (target->symbol)
            return frame;
        uint64_t entry = entry_of_caller(frame);
        if (entry <= address && (!found || entry > entry_of_caller(found)))
            found = frame;
    }
    return found;
}

static void close_through(struct thread *thread, const struct recording_frame *frame)
{
    struct track *track = &thread->track;
    uint64_t pointer = frame->stack_pointer;
    while (track->frames_end - frame <= stacks_current(track)->base) {
        thread_leave_handler(thread);
        thread_finish_block(thread);
    }
    while (frames_top(track)->stack_pointer <= pointer)
        frames_pop(track, true);
}

/* Code that no open frame accounts for, as in a resumed coroutine, runs on in a frame that counts
 * as no call. */
static void resume(struct track *track, const struct call_site *site, const struct place *target)
{
    const struct recording_frame *top = frames_top(track);
    uint32_t function = contexts_function(site->target, target);
    if (function == session->contexts[track->context].function)
        return;
    frames_push(track, frames_arc_to(track, track->context, site, function), top->stack_pointer,
                top->return_address, false);
    if (frames_top(track) - 1 < track->frame_limit)
        frames_compact(track, stacks_current(track)->floor);
}

void unwind_transfer(struct thread *thread, struct transfer transfer)
{
    struct track *track = &thread->track;
    const struct recording_frame *top = frames_top(track);
    uint64_t address = transfer.site.target;
    struct place target = contexts_locate(address);
    if (transfer.kind == TRANSFER_RETURN && !return_address_of(top)) {
        /* No call is open, so the oldest function known has returned. */
        transfer.stack_pointer = top->stack_pointer + 1;
        callstack_transfer(track, &transfer);
        return;
    }
    bool enters = is_function_start(&target, address) && return_address_of(top) != address;
    const struct recording_frame *frame = enters ? NULL : find_call(track, address);
    if (!frame && !enters)
        frame = find_call_from(track, &target, address);
    if (frame) {
        close_through(thread, frame);
    } else if (enters || transfer.kind == TRANSFER_JUMP) {
        transfer.kind = TRANSFER_JUMP;
        callstack_transfer(track, &transfer);
    } else {
        resume(track, &transfer.site, &target);
    }
}
