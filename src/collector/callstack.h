/* Callgrind's call rules: which transfers of control open frames, and which close them.
 *
 * Frames are matched by the stack pointer, not by pairing calls with returns, which is all that
 * longjmp and exceptions need. A jump to a function's first byte, or into another object or kind
 * of section, is a call; a jump to the start of the running function is a loop. */
#ifndef FINEGRIND_COLLECTOR_CALLSTACK_H
#define FINEGRIND_COLLECTOR_CALLSTACK_H

#include "collector/stacks.h"

enum transfer_kind {
    TRANSFER_JUMP,
    TRANSFER_CALL,
    TRANSFER_RETURN
};

struct transfer {
    enum transfer_kind kind;
    struct call_site site;
    uint64_t return_address; /* of a call */
    uint64_t stack_pointer;  /* after the transfer: a call's points at its return address */
    bool keeps_frames;       /* the stack pointer is not to end any */
    bool through_stub;       /* a PLT stub was run as part of the instruction */
};

/* The function that a call or jump in this context enters, or 0 if it stays where it is. */
uint32_t callstack_callee(uint32_t context, const struct transfer *transfer);

/* Whether entering that function takes more than frames_arc_to and a push. */
bool callstack_is_special(uint32_t context, const struct transfer *transfer, uint32_t function);

/* Applies all the rules to a transfer whose exit has been counted. */
void callstack_transfer(struct track *track, const struct transfer *transfer);

/* Starts following a thread at `pc`, on a stack that spans [low, high]. */
void callstack_start(struct track *track, uint64_t pc, uint64_t stack_pointer, uint64_t low,
                     uint64_t high);

/* Closes every frame. */
void callstack_end(struct track *track);

/* Starts afresh at `pc` if instrumentation has been switched since the thread last ran. */
void callstack_follow_instrumentation(struct track *track, uint64_t pc, uint64_t stack_pointer);

/* Turns collection on or off for this thread. */
void callstack_toggle_collection(struct track *track);

/* A signal handler is a root. `stack_pointer` is the handler's; `low` is the bottom of its stack,
 * or 0 if that is the interrupted one. */
void callstack_enter_handler(struct track *track, uint64_t handler, uint64_t stack_pointer,
                             uint64_t low, uint64_t interrupted_pc, uint64_t interrupted_pointer);

/* The handler's return, to the place that it left in its signal frame. */
void callstack_leave_handler(struct track *track, uint64_t old_pointer, uint64_t pc,
                             uint64_t stack_pointer);

#endif
