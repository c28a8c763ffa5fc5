#include "collector/callstack.h"

#include "collector/simulation.h"
#include "collector/tally.h"

static uint32_t function_at(uint64_t address)
{
    struct place place = contexts_locate(address);
    return contexts_function(address, &place);
}

uint32_t callstack_callee(uint32_t context, const struct transfer *transfer)
{
    if (!contexts_has_calls(context))
        return 0;
    const struct call_site *site = &transfer->site;
    struct place place = contexts_locate(site->target);
    if (transfer->kind != TRANSFER_JUMP || transfer->through_stub)
        return contexts_function(site->target, &place);

    bool at_start = place.symbol && place.symbol->start == site->target;
    bool elsewhere = place.object != site->object ||
                     place.section != contexts_section(site->object, site->address);
    if (!at_start && !elsewhere)
        return 0;
    uint32_t function = contexts_function(site->target, &place);
    const struct recording_context *current = &session->contexts[context];
    bool stays = current->host ? session->functions[function].rule.flags & RULE_SKIP
                               : !elsewhere && function == current->function &&
                                     site->address - place.symbol->start < place.symbol->bytes;
    return stays ? 0 : function;
}

static bool pops_on_jump(uint32_t context, const struct transfer *transfer)
{
    const struct recording_context *current = &session->contexts[context];
    return transfer->kind == TRANSFER_JUMP && !current->host &&
           session->functions[current->function].rule.flags & RULE_POP_ON_JUMP;
}

bool callstack_is_special(uint32_t context, const struct transfer *transfer, uint32_t function)
{
    return pops_on_jump(context, transfer) || !frames_arc_is_plain(context, function);
}

static void push_jump(struct track *track, uint32_t caller, const struct call_site *site,
                      uint32_t function, bool is_new_call)
{
    const struct recording_frame *beneath = frames_top(track);
    frames_push(track, frames_arc_to(track, caller, site, function), beneath->stack_pointer,
                beneath->return_address, is_new_call);
}

static bool keeps_calls(void)
{
    return session->instrumenting && !settings.cachegrind;
}

/* Makes the function at `pc` the first of the newest segment. */
static void push_root(struct track *track, uint64_t pc, bool is_new_call)
{
    struct stack_segment *segment = stacks_current(track);
    bool is_coroutine = segment->marker == ARC_COROUTINE;
    struct call_site site = is_coroutine ? segment->opener : (struct call_site){0};
    site.target = pc;
    push_jump(track, is_coroutine ? track->context : 0, &site, function_at(pc), is_new_call);
    segment->floor = frames_depth(track);
}

/* A return from the oldest function known: its caller takes its place. */
static void return_from_root(struct track *track, const struct transfer *transfer)
{
    struct stack_segment *segment = stacks_current(track);
    uint64_t target = transfer->site.target;
    bool had_root = frames_depth(track) > segment->base + 1;
    if (had_root && segment->marker == ARC_SILENT) {
        struct recording_context caller = {
            .function = function_at(target), .level = 1, .collecting = track_collecting(track)};
        uint32_t callee = session->arcs[frames_top(track)->arc].callee;
        struct recording_arc arc = {
            .address = target - 1,
            .target = session->functions[session->contexts[callee].function].address,
            .caller = contexts_intern(&caller),
            .callee = callee,
            .object = collector_object_at(target),
        };
        tally_invent_call(track, frames_top(track), contexts_arc(&arc));
    }
    bool has_calls = contexts_has_calls(track->context);
    if (had_root)
        frames_pop(track, true);
    frames_top(track)->stack_pointer = transfer->stack_pointer;
    if (segment->marker == ARC_COROUTINE && transfer->stack_pointer > segment->high)
        segment->high = transfer->stack_pointer;
    if (has_calls)
        push_root(track, target, !had_root);
}

/* Closes the frames that the stack pointer has risen above, and returns whether there were any. */
static bool unwind(struct track *track, uint64_t stack_pointer)
{
    uint32_t floor = stacks_current(track)->floor;
    uint32_t depth = frames_depth(track);
    while (frames_depth(track) > floor && frames_top(track)->stack_pointer < stack_pointer)
        frames_pop(track, true);
    return frames_depth(track) < depth;
}

/* Returns false if the instruction does not return: it serves as a jump to a pushed address. */
static bool apply_return(struct track *track, const struct transfer *transfer)
{
    const struct recording_frame *top = frames_top(track);
    uint64_t pointer = transfer->stack_pointer;
    if (pointer == top->stack_pointer &&
        transfer->site.target == (top->return_address & FRAME_ADDRESS_MASK))
        pointer++;
    if (pointer <= top->stack_pointer)
        return false;
    uint64_t root_pointer = track->frames_end[-(long)stacks_current(track)->floor].stack_pointer;
    bool leaves_root = top->stack_pointer == root_pointer;
    if (!unwind(track, pointer) || leaves_root)
        return_from_root(track, transfer);
    return true;
}

void callstack_transfer(struct track *track, const struct transfer *transfer)
{
    if (transfer->kind == TRANSFER_RETURN && apply_return(track, transfer))
        return;
    if (transfer->kind == TRANSFER_JUMP && !transfer->keeps_frames &&
        unwind(track, transfer->stack_pointer))
        return;
    if (transfer->kind == TRANSFER_CALL && !transfer->keeps_frames)
        unwind(track, transfer->stack_pointer + 1);
    uint32_t function = callstack_callee(track->context, transfer);
    if (transfer->kind == TRANSFER_CALL) {
        uint32_t arc =
            function ? frames_arc_to(track, track->context, &transfer->site, function) : ARC_SILENT;
        frames_push(track, arc, transfer->stack_pointer, transfer->return_address, true);
        return;
    }
    if (!function)
        return;
    struct stack_segment *segment = stacks_current(track);
    if (frames_depth(track) == segment->base + 1) {
        push_root(track, transfer->site.target, true);
        return;
    }
    if (pops_on_jump(track->context, transfer) && frames_depth(track) > segment->floor) {
        struct recording_frame popped = *frames_top(track);
        const struct recording_arc *arc = &session->arcs[popped.arc];
        struct call_site site = {arc->address, transfer->site.target, arc->object};
        frames_pop(track, true);
        frames_push(track, frames_arc_to(track, track->context, &site, function),
                    popped.stack_pointer, popped.return_address, true);
        return;
    }
    push_jump(track, track->context, &transfer->site, function, true);
    if (frames_top(track) - 1 < track->frame_limit)
        frames_compact(track, segment->floor);
}

void callstack_start(struct track *track, uint64_t pc, uint64_t stack_pointer, uint64_t low,
                     uint64_t high)
{
    track->context = CONTEXT_BARE;
    stacks_open(track, (struct stack_segment){.marker = ARC_SILENT, .low = low, .high = high},
                stack_pointer);
    if (keeps_calls())
        push_root(track, pc, true);
    else if (session->instrumenting)
        track->context = CONTEXT_FLAT;
}

void callstack_end(struct track *track)
{
    while (track->segment_count)
        stacks_close(track, false);
    track->context = CONTEXT_BARE;
}

void callstack_follow_instrumentation(struct track *track, uint64_t pc, uint64_t stack_pointer)
{
    if (!session->instrumenting == (track->context == CONTEXT_BARE))
        return;
    struct stack_segment own = track->segments[0];
    callstack_end(track);
    if (!settings.cachegrind)
        simulation_empty_caches(track);
    callstack_start(track, pc, stack_pointer, own.low, own.high);
}

void callstack_toggle_collection(struct track *track)
{
    track->collecting_when_bare = !track_collecting(track);
    track->context = contexts_with_collecting(track->context, track->collecting_when_bare);
    frames_detach(track);
}

void callstack_enter_handler(struct track *track, uint64_t handler, uint64_t stack_pointer,
                             uint64_t low, uint64_t interrupted_pc, uint64_t interrupted_pointer)
{
    bool has_calls = contexts_has_calls(track->context);
    stacks_open(track,
                (struct stack_segment){.marker = ARC_SIGNAL,
                                       .low = low,
                                       .high = stack_pointer + sizeof(uint64_t),
                                       .left_at = interrupted_pointer,
                                       .opener = {.address = interrupted_pc}},
                stack_pointer);
    if (has_calls) {
        track->context = CONTEXT_BARE;
        track->collecting_when_bare = settings.collect_at_start;
        push_root(track, handler, true);
    }
}

void callstack_leave_handler(struct track *track, uint64_t old_pointer, uint64_t pc,
                             uint64_t stack_pointer)
{
    struct stack_segment handler = *stacks_current(track);
    struct transfer transfer = {.site = {pc, pc, collector_object_at(pc)},
                                .stack_pointer = stack_pointer};
    if (handler.marker == ARC_SIGNAL) {
        stacks_close(track, true);
        if (pc == handler.opener.address && stack_pointer == handler.left_at)
            return;
        old_pointer = handler.left_at;
        transfer.site.address = handler.opener.address;
        transfer.site.object = collector_object_at(handler.opener.address);
        /* Go preempts a goroutine by making its handler fake a call. */
        if (stack_pointer == old_pointer - sizeof(uint64_t)) {
            transfer.kind = TRANSFER_CALL;
            transfer.return_address = handler.opener.address;
        }
    }
    stacks_switch(track, old_pointer, stack_pointer, &transfer.site);
    callstack_transfer(track, &transfer);
}
