/* Makes a profile's costs, calls and stacks from a tree of named frames with weights, which is what
 * samples are. Nodes are numbered from 0 as they are added, and all come before any values. */
#ifndef FINEGRIND_PROFILE_STACK_ROWS_H
#define FINEGRIND_PROFILE_STACK_ROWS_H

#include "profile/profile.h"

/* Set the first three fields, and zero the rest. */
struct stack_rows {
    struct profile *profile;
    bool skip_stacks;
    bool fold_recursion; /* all of a function's calls of itself are one node of the stacks */
    VECTOR(struct node_rows) nodes;
    bool knows_repeats;
};

struct named_frame {
    uint32_t function, inlined;
    struct profile_place place; /* what it was running, or where it made its call */
    struct profile_place entry;
};

/* Each returns the new node. A root stands for a part, and takes no values of its own. */
uint32_t stack_rows_add_root(struct stack_rows *rows, uint32_t part);
uint32_t stack_rows_add_call(struct stack_rows *rows, uint32_t parent, struct named_frame frame);

/* For a function that is inlined into the parent's, which is no root. */
uint32_t stack_rows_add_inlined(struct stack_rows *rows, uint32_t parent,
                                struct profile_function function, struct profile_place place);

/* Adds the self cost of the first `count` nodes to an event. The event that counts samples gives
 * the calls their counts. Fails if the cost of a call overflows. */
bool stack_rows_add_values(struct stack_rows *rows, uint32_t event, bool counts_samples,
                           const cost_value *own, size_t count);

void stack_rows_free(struct stack_rows *rows);

#endif
