/* How to get from a function's registers to its caller's. libdw works that out from the call frame
 * information for each address once; applying a remembered rule takes some tens of nanoseconds. */
#ifndef FINEGRIND_STACKS_FRAME_RULES_H
#define FINEGRIND_STACKS_FRAME_RULES_H

#include "base/arena.h"
#include "base/map.h"
#include "stacks/processor.h"
#include "stacks/stack_memory.h"
#include "symbols/object.h"

struct frame_rule;

/* An instruction, and the rule for its frame: NULL where the object has none. */
struct frame_site {
    uint64_t address;
    const struct frame_rule *rule;
};

/* Set the processor, and zero the rest. */
struct frame_rules {
    const struct processor *processor;
    struct arena arena;
    struct map index;
    VECTOR(struct frame_site) sites;
};

/* Leaves the cache empty and usable. */
void frame_rules_free(struct frame_rules *rules);

/* For the pc, with a `back` of 0; or for an address that many bytes before a return address, which
 * then leads to the start of the call. */
struct frame_site frame_rules_find(struct frame_rules *rules, struct object *object,
                                   uint64_t address, unsigned back);

/* The frame is the kernel's, around a signal handler: the "caller" was interrupted, not calling. */
bool frame_rule_is_signal(const struct frame_rule *rule);

/* The rule says that there is no caller. */
bool frame_rule_is_outermost(const struct frame_rule *rule);

/* The rule is wrong within the function's prologue and epilogue. */
bool frame_rule_is_approximate(const struct frame_rule *rule);

/* The frame pointer leads to a record of this frame, so a walk by frame pointers finds its caller.
 */
bool frame_rule_keeps_record(const struct frame_rule *rule);

/* The return address is still in the link register, as in a function that calls no other. */
bool frame_rule_keeps_link(const struct frame_rule *rule);

enum frame_step {
    STEP_DONE,
    STEP_OUTERMOST,  /* the rule says that there is no caller */
    STEP_LACKS_BASE, /* the frame is found through the frame pointer, which is not known */
    STEP_FAILED
};

enum frame_step frame_rule_apply(const struct frame_rule *rule, const struct registers *registers,
                                 struct stack_memory *memory, struct registers *caller);

#endif
