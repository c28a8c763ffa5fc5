/* A thread's shadow stack: one frame for each open call. Generated code pushes and pops most
 * frames itself; these functions do the same for its slow paths, and apply the functions' rules.
 *
 * A frame that a jump opened inherits the stack pointer and return address of the one beneath, so
 * that one return ends both. */
#ifndef FINEGRIND_COLLECTOR_FRAMES_H
#define FINEGRIND_COLLECTOR_FRAMES_H

#include "collector/contexts.h"
#include "collector/track.h"

/* Bits of a frame's return address, which make generated code leave its return to the slow path. */
#define FRAME_SLOW (1ULL << 63)
#define FRAME_ALL_BENEATH_SLOW (1ULL << 62)
#define FRAME_ADDRESS_MASK (FRAME_ALL_BENEATH_SLOW - 1)

/* A place from which a function is entered. */
struct call_site {
    uint64_t address, target;
    uint32_t object;
};

void frames_init(struct track *track);

static inline struct recording_frame *frames_top(const struct track *track)
{
    return (struct recording_frame *)track->area->top_frame;
}

static inline uint32_t frames_depth(const struct track *track)
{
    return (uint32_t)(track->frames_end - frames_top(track));
}

/* The arc that a call of `function` would take now. Context 0 as the caller makes it a root. */
uint32_t frames_arc_to(const struct track *track, uint32_t caller, const struct call_site *site,
                       uint32_t function);

/* Whether that arc follows from the caller's context and the function's `active` byte alone, and
 * needs nothing but counting. */
bool frames_arc_is_plain(uint32_t caller, uint32_t function);

/* Opens a frame and moves to the callee's context. Rules that dump or zero act on new calls. */
void frames_push(struct track *track, uint32_t arc, uint64_t stack_pointer, uint64_t return_address,
                 bool is_new_call);

/* Notes that the track's context has just been entered. */
void frames_mark_active(struct track *track);

/* Closes the newest frame and moves to the caller's context. */
void frames_pop(struct track *track, bool call_ends);

/* Sends the returns of all open frames through the slow path. */
void frames_detach(struct track *track);

/* The page below frame_limit is inaccessible, so that generated code needs no check. This moves it
 * further down. Needs no lock. */
void frames_make_room(struct track *track);

/* Puts that page back after the area was replaced. */
void frames_restore_guard(struct track *track);

/* Ends the middle of long chains of tail calls above `floor` frames, which would otherwise grow
 * for as long as an interpreter threads its code. */
void frames_compact(struct track *track, uint32_t floor);

#endif
