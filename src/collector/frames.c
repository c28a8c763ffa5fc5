#include "collector/frames.h"

#include "base/kernel.h"
#include "collector/pages.h"
#include "collector/simulation.h"
#include "collector/tally.h"

#include <string.h>
#include <sys/mman.h>

enum {
    FIRST_ROOM = 1 << 15,
    LONGEST_CHAIN = 1 << 12,
    CALLERS_LIMIT = UINT8_MAX,
    ACTING_RULES = RULE_DUMP_BEFORE | RULE_ZERO_BEFORE | RULE_DUMP_AFTER,
};

static void protect_guard(const struct track *track, int protection)
{
    KERNEL(SYS_mprotect, page_down((uint64_t)track->frame_limit) - PAGE_BYTES, PAGE_BYTES,
           protection);
}

static void set_room(struct track *track, size_t frames)
{
    if (track->frame_limit == track->frames_end - frames)
        return;
    if (track->frame_limit)
        protect_guard(track, PROT_READ | PROT_WRITE);
    track->frame_limit = track->frames_end - frames;
    protect_guard(track, PROT_NONE);
}

void frames_init(struct track *track)
{
    set_room(track, FIRST_ROOM);
}

void frames_restore_guard(struct track *track)
{
    protect_guard(track, PROT_NONE);
}

void frames_make_room(struct track *track)
{
    const size_t most = RECORDING_FRAME_LIMIT - 3UL * PAGE_BYTES / sizeof(struct recording_frame);
    size_t room = (size_t)(track->frames_end - track->frame_limit);
    if (room >= most)
        session_fail("a thread's calls nest more than %u deep, which is all that is kept",
                     (uint64_t)most);
    set_room(track, 2 * room < most ? 2 * room : most);
}

static uint32_t paying_context(uint32_t context)
{
    return session->contexts[context].host ? session->contexts[context].host : context;
}

/* A chain of contexts that names the `wanted` nearest callers. Direct recursion adds none. */
static uint32_t callers_chain(const struct track *track, uint32_t caller, uint32_t callee,
                              unsigned wanted)
{
    uint32_t functions[CALLERS_LIMIT];
    unsigned count = 0;
    const struct recording_frame *frame = frames_top(track);
    while (count < wanted && contexts_has_calls(caller)) {
        uint32_t function = session->contexts[paying_context(caller)].function;
        if (function != (count ? functions[count - 1] : callee))
            functions[count++] = function;
        while (frame < track->frames_end &&
               (frame->arc < ARC_FIRST || session->contexts[session->arcs[frame->arc].callee].host))
            frame++;
        caller = frame < track->frames_end ? session->arcs[frame++->arc].caller : 0;
    }
    uint32_t chain = 0;
    while (count)
        chain = contexts_intern(&(struct recording_context){
            .function = functions[--count], .callers = chain, .level = 1, .collecting = true});
    return chain;
}

uint32_t frames_arc_to(const struct track *track, uint32_t caller, const struct call_site *site,
                       uint32_t function)
{
    const struct recording_context *from = &session->contexts[caller];
    struct recording_rule rule = session->functions[function].rule;
    struct recording_context callee = {.function = function, .level = 1};
    bool toggles = false;
    if (rule.flags & RULE_SKIP && caller) {
        callee.host = paying_context(caller);
        callee.host_address = from->host ? from->host_address : site->address;
        callee.host_object = from->host ? from->host_object : site->object;
    } else if (settings.skip_direct_recursion && caller &&
               session->contexts[paying_context(caller)].function == function) {
        callee = session->contexts[paying_context(caller)];
        callee.nested = true;
    } else {
        callee.level = track->active[function] + 1;
        callee.callers = callers_chain(track, caller, function, rule.callers);
        toggles = rule.flags & RULE_TOGGLE && callee.level == 1;
    }
    callee.collecting = (caller ? from->collecting : track_collecting(track)) != toggles;
    return contexts_arc(&(struct recording_arc){.address = site->address,
                                                .target = site->target,
                                                .caller = caller,
                                                .callee = contexts_intern(&callee),
                                                .object = site->object,
                                                .toggles = toggles});
}

bool frames_arc_is_plain(uint32_t caller, uint32_t function)
{
    struct recording_rule rule = session->functions[function].rule;
    uint32_t calling = session->contexts[paying_context(caller)].function;
    return !(rule.flags & ACTING_RULES) &&
           rule.callers <= session->functions[calling].rule.callers + 1;
}

/* Returns the rules of the callee, if this is its outermost activation. */
static unsigned acting_rules(uint32_t arc)
{
    const struct recording_context *callee = &session->contexts[session->arcs[arc].callee];
    bool outermost = callee->level == 1 && !callee->host && !callee->nested;
    return outermost ? session->functions[callee->function].rule.flags & ACTING_RULES : 0;
}

static void act(struct track *track, enum recording_request_kind kind,
                enum recording_trigger trigger, uint32_t arc)
{
    session_stop_threads();
    simulation_settle(track);
    session_request(kind, track->area_index, trigger,
                    session->contexts[session->arcs[arc].callee].function);
}

void frames_mark_active(struct track *track)
{
    const struct recording_context *callee = &session->contexts[track->context];
    if (contexts_marks_active(track->context))
        track->active[callee->function] = callee->level;
}

void frames_push(struct track *track, uint32_t arc, uint64_t stack_pointer, uint64_t return_address,
                 bool is_new_call)
{
    struct recording_frame *frame = frames_top(track) - 1;
    if (frame < track->frame_limit)
        frames_make_room(track);
    *frame = (struct recording_frame){.arc = arc,
                                      .return_address =
                                          (return_address & FRAME_ADDRESS_MASK) | FRAME_SLOW,
                                      .stack_pointer = stack_pointer};
    tally_enter(track, frame, is_new_call);
    track->area->top_frame = (uint64_t)frame;
    if (arc < ARC_FIRST)
        return;
    track->context = session->arcs[arc].callee;
    frames_mark_active(track);
    unsigned rules = is_new_call ? acting_rules(arc) : 0;
    if (rules & (RULE_DUMP_BEFORE | RULE_ZERO_BEFORE))
        act(track, rules & RULE_DUMP_BEFORE ? REQUEST_DUMP : REQUEST_ZERO, TRIGGER_BEFORE, arc);
}

void frames_pop(struct track *track, bool call_ends)
{
    const struct recording_frame *frame = frames_top(track);
    uint32_t index = (uint32_t)frame->arc;
    tally_leave(track, frame);
    track->area->top_frame = (uint64_t)(frame + 1);
    if (index < ARC_FIRST)
        return;
    const struct recording_arc *arc = &session->arcs[index];
    const struct recording_context *callee = &session->contexts[arc->callee];
    if (contexts_marks_active(arc->callee))
        track->active[callee->function] = callee->level - 1;
    track->collecting_when_bare = track_collecting(track) != arc->toggles;
    track->context = contexts_with_collecting(arc->caller, track->collecting_when_bare);
    if (call_ends && acting_rules(index) & RULE_DUMP_AFTER)
        act(track, REQUEST_DUMP, TRIGGER_AFTER, index);
}

void frames_detach(struct track *track)
{
    for (struct recording_frame *frame = frames_top(track);
         frame < track->frames_end && !(frame->return_address & FRAME_ALL_BENEATH_SLOW); frame++)
        frame->return_address |= FRAME_SLOW | FRAME_ALL_BENEATH_SLOW;
}

/* Whether the frame lies no lower on the program's stack than the one beneath, and so either
 * belongs to a jump or stands on one that is over. */
static bool extends_chain(const struct recording_frame *frame)
{
    return frame[0].stack_pointer >= frame[1].stack_pointer;
}

/* Copies the frames worth keeping to the end of `kept`, and returns how many they are. */
static uint32_t choose_frames(const struct recording_frame *top, uint32_t count,
                              struct recording_frame *kept_end)
{
    uint32_t kept = 0;
    uint32_t chain = 0;
    for (const struct recording_frame *frame = top + count; frame-- > top;) {
        chain = extends_chain(frame) ? chain + 1 : 0;
        bool needless = chain > LONGEST_CHAIN && frame > top && extends_chain(frame - 1) &&
                        !contexts_marks_active(session->arcs[frame->arc].callee);
        if (!needless)
            *(kept_end - ++kept) = *frame;
    }
    return kept;
}

void frames_compact(struct track *track, uint32_t floor)
{
    uint32_t count = frames_depth(track) - floor;
    size_t bytes = (count + 1UL) * sizeof(struct recording_frame);
    struct recording_frame *copy = pages_allocate(bytes);
    uint32_t kept = choose_frames(frames_top(track), count, copy + count);
    if (kept < count) {
        uint32_t context = track->context;
        while (frames_depth(track) > floor)
            frames_pop(track, false);
        for (const struct recording_frame *frame = copy + count; frame-- > copy + count - kept;)
            frames_push(track, (uint32_t)frame->arc, frame->stack_pointer, frame->return_address,
                        false);
        track->context = context;
        size_t room = FIRST_ROOM;
        while (room < 2UL * frames_depth(track))
            room *= 2;
        if (track->frames_end - room > track->frame_limit)
            set_room(track, room);
    }
    pages_free(copy, bytes);
}
