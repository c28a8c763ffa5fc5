/* Turns a thread's registers and stack into its chain of calls. Call frame information is used
 * where there is any, then frame pointers, as in generated code, and last a search of the stack. */
#ifndef FINEGRIND_SAMPLER_UNWIND_H
#define FINEGRIND_SAMPLER_UNWIND_H

#include "sampler/address_spaces.h"
#include "sampler/frame_rules.h"

enum {
    UNWIND_DEPTH_LIMIT = 4096
};

/* From the innermost frame outwards: the pc, then each call instruction. */
typedef VECTOR(struct code_location) frame_list;

struct unwinder {
    struct address_spaces *spaces;
    struct frame_rules rules;
};

/* Appends at least one frame. Returns false if the thread's outermost frame was not reached. */
bool unwind(struct unwinder *unwinder, struct task task, struct registers registers,
            struct stack_memory *memory, frame_list *frames);

#endif
