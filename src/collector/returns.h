/* What the calls that have run say about return addresses: whose code they lead to, and which
 * functions return there. With that, a stack whose shadow is missing can be read back into a path,
 * as when Go has moved it, or a coroutine goes on in another thread. */
#ifndef FINEGRIND_COLLECTOR_RETURNS_H
#define FINEGRIND_COLLECTOR_RETURNS_H

#include "collector/nodes.h"

enum {
    PIECE_WORDS = 64, /* of a stack, that are read at once */
    STACK_REACH_BYTES = 1 << 16,
    LARGEST_FRAME_BYTES = 1 << 20
};

/* Each collector defines this: copies up to `count` words of the program's stack, and returns how
 * many it could. */
size_t collector_read_stack(uint64_t *words, uint64_t address, size_t count);

/* A function that has made a call which returns to the address, or 0. */
uint32_t returns_function_at(uint64_t address);
bool returns_lead_into(uint64_t address, uint32_t function);

/* The lowest index of those addresses that lie on the stack, not far above the pointer; or `count`.
 */
size_t returns_first_on_stack(const uint64_t *addresses, size_t count, uint64_t stack_pointer);

/* The running function has just returned. Finds how many bytes of its caller's it has taken off
 * the stack, from the place where the shadow has that caller. */
bool returns_find_popped(const struct track *track, uint64_t stack_pointer, uint16_t *bytes);

/* Whether the caller has a link to this node, by the arc that first entered it. */
bool returns_links_to(const struct track *track, const struct recording_node *caller,
                      struct recording_node *callee);

/* The arc of a call that returns to this word and has led to the function, or 0. */
uint32_t returns_call_into(uint64_t word, uint32_t function);

/* One open call that was found on a stack. */
struct found_call {
    uint64_t stack_pointer; /* the caller's */
    uint32_t arc;
    uint32_t jump; /* the tail call that followed, or 0 */
};

/* Finds the call by which a function was entered, above its stack pointer. Its arc is an ARC_CALL,
 * or the ARC_COROUTINE that began the stack. Returns false if there is none. `frame_bytes` may be
 * 0. */
bool returns_find_call(uint32_t function, uint64_t stack_pointer, uint32_t frame_bytes,
                       struct found_call *call);

#endif
