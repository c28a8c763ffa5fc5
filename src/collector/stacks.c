#include "collector/stacks.h"

#include "collector/pages.h"

enum {
    SEGMENT_LIMIT = 1 << 16,
    SUSPENDED_COUNT = 4096,
    SUSPENDED_FRAMES = 64,
    /* A switch saves and restores its stack pointer within a few pushes of the same place. */
    RESUME_DISTANCE = 128,
    /* What alloca may take from a coroutine at once; goroutines' stacks are 2 KB apart. */
    COROUTINE_STEP = 1024,
};

struct suspended {
    uint64_t stack_pointer; /* 0 if the entry is free */
    uint64_t high, base_pointer;
    uint32_t count, floor;
    struct {
        uint64_t stack_pointer, return_address;
        uint32_t arc;
    } frames[SUSPENDED_FRAMES]; /* oldest first */
};

/* Shared by the threads, between which coroutines move. */
static struct suspended *suspended;

void stacks_init(struct track *track)
{
    track->segments = pages_allocate(SEGMENT_LIMIT * sizeof *track->segments);
}

void stacks_open(struct track *track, struct stack_segment segment, uint64_t stack_pointer)
{
    /* Only handlers that never return, and leave by means that went unnoticed, pile up so far. */
    if (track->segment_count == SEGMENT_LIMIT)
        while (track->segment_count > 1)
            stacks_close(track, true);
    segment.base = frames_depth(track);
    segment.floor = segment.base + 1;
    segment.outer_context = track->context;
    track->segments[track->segment_count++] = segment;
    frames_push(track, segment.marker, stack_pointer, 0, false);
}

void stacks_close(struct track *track, bool calls_end)
{
    const struct stack_segment *segment = stacks_current(track);
    while (frames_depth(track) > segment->base)
        frames_pop(track, calls_end);
    if (segment->marker == ARC_SIGNAL)
        track->context = segment->outer_context;
    track->segment_count--;
}

static struct suspended *suspended_entry(uint64_t stack_pointer)
{
    if (!suspended)
        suspended = pages_allocate(SUSPENDED_COUNT * sizeof *suspended);
    uint64_t hash = stack_pointer / RESUME_DISTANCE * 0x9e3779b97f4a7c15U;
    return &suspended[(hash >> 32) % SUSPENDED_COUNT];
}

static struct suspended *find_suspended(uint64_t stack_pointer)
{
    for (int step = -1; suspended && step <= 1; step++) {
        struct suspended *entry = suspended_entry(stack_pointer + (uint64_t)step * RESUME_DISTANCE);
        if (entry->stack_pointer - stack_pointer + RESUME_DISTANCE <= 2UL * RESUME_DISTANCE)
            return entry;
    }
    return NULL;
}

/* Of a deeper stack the newest frames are kept; returning past them starts a new root. */
static void suspend(const struct track *track, uint64_t stack_pointer, struct suspended *entry)
{
    const struct stack_segment *segment = stacks_current(track);
    uint32_t count = frames_depth(track) - segment->base - 1;
    entry->stack_pointer = stack_pointer;
    entry->high = segment->high;
    entry->count = count < SUSPENDED_FRAMES ? count : SUSPENDED_FRAMES;
    entry->floor = count > SUSPENDED_FRAMES ? 1 : segment->floor - segment->base - 1;
    entry->base_pointer = frames_top(track)[entry->count].stack_pointer;
    for (uint32_t i = 0; i < entry->count; i++) {
        const struct recording_frame *frame = &frames_top(track)[entry->count - 1 - i];
        entry->frames[i].stack_pointer = frame->stack_pointer;
        entry->frames[i].return_address = frame->return_address;
        entry->frames[i].arc = (uint32_t)frame->arc;
    }
}

static void resume(struct track *track, struct suspended *entry)
{
    struct stack_segment *segment = stacks_current(track);
    segment->high = entry->high;
    frames_top(track)->stack_pointer = entry->base_pointer;
    for (uint32_t i = 0; i < entry->count; i++) {
        const struct recording_arc *old = &session->arcs[entry->frames[i].arc];
        struct call_site site = {i ? old->address : segment->opener.address, old->target,
                                 i ? old->object : segment->opener.object};
        uint32_t function = session->contexts[old->callee].function;
        uint32_t arc = function && contexts_has_calls(track->context)
                           ? frames_arc_to(track, track->context, &site, function)
                           : ARC_SILENT;
        frames_push(track, arc, entry->frames[i].stack_pointer, entry->frames[i].return_address,
                    false);
    }
    segment->floor += entry->floor;
    entry->stack_pointer = 0;
}

/* Closes the newest segment, and returns the stack pointer of the one beneath. */
static uint64_t leave_segment(struct track *track, uint64_t stack_pointer)
{
    const struct stack_segment *segment = stacks_current(track);
    uint64_t beneath = segment->left_at;
    bool is_coroutine = segment->marker == ARC_COROUTINE;
    if (is_coroutine && frames_depth(track) > segment->base + 1)
        suspend(track, stack_pointer, suspended_entry(stack_pointer));
    stacks_close(track, !is_coroutine);
    return beneath;
}

static bool holds(const struct stack_segment *segment, uint64_t last_pointer, uint64_t pointer)
{
    uint64_t low = segment->low ? segment->low : last_pointer - COROUTINE_STEP;
    return pointer >= low && pointer <= segment->high;
}

/* The number of segments up to the one that holds the pointer, or 0. */
static uint32_t find_segment(const struct track *track, uint64_t old_pointer, uint64_t new_pointer)
{
    uint32_t count = track->segment_count;
    for (; count && !holds(&track->segments[count - 1], old_pointer, new_pointer); count--)
        old_pointer = track->segments[count - 1].left_at;
    return count;
}

void stacks_switch(struct track *track, uint64_t old_pointer, uint64_t new_pointer,
                   const struct call_site *site)
{
    uint32_t kept = find_segment(track, old_pointer, new_pointer);
    struct suspended *entry = find_suspended(new_pointer);
    /* A coroutine's stack may be an array on the thread's own: above live frames, or beneath. */
    bool resumes = entry && new_pointer - old_pointer + COROUTINE_STEP > 2UL * COROUTINE_STEP &&
                   (kept <= 1 || track->segments[kept - 1].marker != ARC_COROUTINE);
    if (kept && !resumes) {
        while (track->segment_count > kept)
            old_pointer = leave_segment(track, old_pointer);
        return;
    }

    struct suspended resumed;
    if (entry) {
        resumed = *entry;
        entry->stack_pointer = 0;
    }
    struct call_site opener = *site;
    for (uint32_t i = 1; i < track->segment_count; i++) {
        if (track->segments[i].marker == ARC_COROUTINE) {
            opener = track->segments[i].opener;
            while (track->segment_count > i)
                old_pointer = leave_segment(track, old_pointer);
        }
    }
    stacks_open(track,
                (struct stack_segment){.marker = ARC_COROUTINE,
                                       .high = new_pointer + RESUME_DISTANCE,
                                       .left_at = old_pointer,
                                       .opener = opener},
                new_pointer);
    if (entry)
        resume(track, &resumed);
}
