/* Plans the code by which a block is left: what it counts, checks and follows. The processor's
 * folder emits it. */
#ifndef FINEGRIND_ENGINE_EXITS_H
#define FINEGRIND_ENGINE_EXITS_H

#include "collector/callstack.h"
#include "engine/code_cache.h"

/* Where the code just emitted runs on to. */
struct successor {
    struct origin origin;
    uint32_t block;     /* if that has been chosen; or 0 */
    uint8_t size_class; /* that the node is known to have */
    bool exists;
    uint8_t held; /* see arch_emit_hold */
    /* After a call: its arc, and the landing to give that once the code from there on is whole.
     * Other threads take it without the lock. */
    uint32_t arc;
    const uint8_t *landing;
};

struct exit_plan {
    /* For checks that fail, with `exit` and `arc` set. It is added only if there are checks. */
    struct link repair;
    uint64_t target;
    bool checks_size;      /* that the node has repair.size_class */
    bool checks_meters;    /* the exit may be part of a loop */
    uint32_t unwinds_to;   /* the function of the shadow's node, if the exit moves there */
    const uint8_t *callee; /* of a call: where its code begins */
    /* Of a call whose arc and target have had code before: where that goes on after its count. */
    const uint8_t *shared_call;
    struct link landing; /* of a call that has none: for the check of the caller's node */
};

/* What a call's code has become. */
struct emitted_call {
    const uint8_t *after_count, *landing;
    uint8_t *branch; /* to the callee */
};

/* The transfer that leaves by a link, without what only a thread's registers tell. */
struct transfer exits_transfer(const struct link *link, uint64_t target);

/* The session's description of the same. */
struct recording_exit exits_describe(const struct link *link, uint64_t target);

/* The link that leaves a block after some of its instructions, to be given its kind. */
struct link exits_link(uint32_t block, unsigned instructions, unsigned guest_bytes);

/* Each emits a jump to a new link's stub, the second at the end of the cold code. */
void exits_emit_link(const struct link *link);
void exits_emit_cold_link(const struct link *link);

/* Whether the engine need not see this jump or call; if so, sets the function it enters, or 0. */
bool exits_can_compile(const struct link *link, uint64_t target, uint32_t *callee);

/* Emits one that exits_can_compile allows. All targets of a LINK_INDIRECT may share its `exit`. */
struct successor exits_emit_transfer(struct link *link, uint64_t target, uint32_t callee);

/* Emits a LINK_INDIRECT's jump for which callstack_unwinds_to has given this function. If any check
 * fails, the engine makes the jump. */
struct successor exits_emit_unwinding(struct link *link, uint64_t target, uint32_t function);

/* Emits the transfer to the link's target if it can be compiled, and else the link. */
struct successor exits_emit_direct(struct link *link);

/* The class of node that the successor's block needs, or will if it is translated next. */
unsigned exits_class_of(const struct successor *next);

struct exit_plan exits_plan_return(const struct link *link);

/* For a link of EXIT_ROUNDS: its exit, or 0 if nothing is counted. */
uint32_t exits_add_rounds(struct link rounds);

void exits_forget(void);

/* See collector/keeping.h; the arcs come first. */
void exits_keep(void);

#endif
