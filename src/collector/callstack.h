/* The call rules: which node a transfer of control leads to. Generated code does the plain calls,
 * tail calls and returns itself, and leaves the rest to these functions.
 *
 * As in Callgrind, a jump to a function's first byte, or into another object or kind of section, is
 * a call; but a jump to the start of the running function is a loop. */
#ifndef FINEGRIND_COLLECTOR_CALLSTACK_H
#define FINEGRIND_COLLECTOR_CALLSTACK_H

#include "collector/functions.h"
#include "collector/nodes.h"

enum transfer_kind {
    TRANSFER_JUMP,
    TRANSFER_CALL,
    TRANSFER_RETURN
};

struct transfer {
    enum transfer_kind kind;
    struct call_site site;
    uint64_t stack_pointer; /* as the caller has it: before a call, and after a return or jump */
    uint64_t old_stack_pointer; /* before it `switched` */
    bool after_stack_load;      /* the program has just set its stack pointer */
    bool switched;              /* ... to somewhere far from the last */
    bool through_stub;          /* a PLT stub was run as part of the instruction */
};

enum {
    CALLSTACK_NEAR_BYTES = 1024 /* goroutines' stacks are 2 KB apart */
};

/* Whether a new stack pointer may be on another stack. */
static inline bool callstack_is_far(uint64_t old_pointer, uint64_t new_pointer)
{
    return new_pointer - old_pointer + CALLSTACK_NEAR_BYTES >= 2UL * CALLSTACK_NEAR_BYTES;
}

/* The function that a call or jump from this one enters, or 0 if it stays where it is. */
uint32_t callstack_callee(uint32_t function, const struct transfer *transfer);

/* Whether a jump may end calls or change stacks, as longjmp and the return of an interpreter do. */
bool callstack_may_unwind(uint32_t function, const struct transfer *transfer);

/* For such a jump, about to be made: the function of the shadow's node, or 0. Whenever the shadow
 * has a node of that function, the jump does nothing but move there, unless `has_special_calls`. */
uint32_t callstack_unwinds_to(const struct track *track, struct transfer transfer);

/* Whether a call or jump takes more than following the arc to `callee`, which may be 0. */
bool callstack_is_special(uint32_t function, const struct transfer *transfer, uint32_t callee);

/* Whether a jump that generated code is about to make ends calls, as an exception's does. */
bool callstack_has_left_frame(const struct track *track, const struct transfer *transfer);

/* The arc of a call or jump. */
uint32_t callstack_arc(uint32_t function, const struct transfer *transfer, uint32_t callee);

/* Applies all the rules to a transfer whose exit has been counted. */
void callstack_transfer(struct track *track, const struct transfer *transfer);

/* Two of those rules, for a collector that tells them apart itself. In the first the target is no
 * place to go back to, and a jump or a return may enter it. In the second the oldest function known
 * has ended, and the one at the target takes its place. */
void callstack_enter_target(struct track *track, struct transfer transfer);
void callstack_leave_root(struct track *track, const struct transfer *transfer);

/* Moves along an arc whose call has been counted, and applies the callee's rules. */
void callstack_enter(struct track *track, uint32_t arc, uint64_t stack_pointer);

/* Moves to a caller, and ends the calls that it had open. */
void callstack_land(struct track *track, struct recording_node *caller);

/* Starts following a thread at `pc`. */
void callstack_start(struct track *track, uint64_t pc, uint64_t stack_pointer);

/* Whether instrumentation has been switched since the thread last ran. Needs no lock. */
static inline bool callstack_lags_instrumentation(const struct track *track)
{
    return !session->instrumenting != !track->node->context;
}

/* Starts afresh at `pc` if it has. */
void callstack_follow_instrumentation(struct track *track, uint64_t pc, uint64_t stack_pointer);

bool callstack_is_collecting(const struct track *track);

/* Turns collection on or off for this thread. */
void callstack_toggle_collection(struct track *track);

/* A signal handler is a root. The interrupted node is kept in the shadow at `frame`, an address
 * that no call of the handler's uses. */
void callstack_enter_handler(struct track *track, uint64_t handler, uint64_t restorer,
                             uint64_t frame);

/* The handler's return, to the place and stack pointer that it left in its signal frame. Go
 * preempts a goroutine by making that look like a call: `onward` is then a call, and else a jump
 * from the interrupted place. */
void callstack_leave_handler(struct track *track, uint64_t frame, const struct transfer *onward);

#endif
