/* Which of the program's stacks a thread is on. The shadow stack is cut into segments: the
 * thread's own stack at the bottom, then one for each signal handler or coroutine above it.
 *
 * A coroutine counts as called by whoever switched to it. When it is left, its frames are closed
 * and put aside, and they reopen, uncounted, when it is resumed. Only the latest few thousand are
 * remembered, so memory is bounded however many there are. */
#ifndef FINEGRIND_COLLECTOR_STACKS_H
#define FINEGRIND_COLLECTOR_STACKS_H

#include "collector/frames.h"

struct stack_segment {
    uint32_t marker; /* the arc of its oldest frame: ARC_SILENT, ARC_SIGNAL or ARC_COROUTINE */
    uint32_t base;   /* the number of frames beneath it */
    uint32_t floor;  /* its frames up to this depth end only by a return */
    uint32_t outer_context;
    uint64_t low, high; /* the stack pointers that belong to it */
    uint64_t left_at;   /* the stack pointer beneath, when the segment was opened */
    struct call_site opener;
};

void stacks_init(struct track *track);

static inline struct stack_segment *stacks_current(const struct track *track)
{
    return &track->segments[track->segment_count - 1];
}

/* Opens a segment with its marker frame. The caller fills in all but the depths and context. */
void stacks_open(struct track *track, struct stack_segment segment, uint64_t stack_pointer);

/* Closes all frames of the newest segment, and returns to the context beneath it. */
void stacks_close(struct track *track, bool calls_end);

/* The program loaded its stack pointer. Moves to the segment that the new one belongs to. */
void stacks_switch(struct track *track, uint64_t old_pointer, uint64_t new_pointer,
                   const struct call_site *site);

#endif
