/* Builds a profile's stacks from the edges of areas. The collector has a node for each call site;
 * here those with the same parent, function and chain of inlined calls are one, unless
 * that chain is still to be found. */
#ifndef FINEGRIND_RECORDER_STACK_TREE_H
#define FINEGRIND_RECORDER_STACK_TREE_H

#include "recorder/conversion.h"

/* Finds the children of a profile's nodes. A zeroed tree goes with a profile without stacks. */
struct stack_tree {
    VECTOR(struct stack_links) links;
    struct map further_children; /* the roots, and those beyond a short list */
};

/* Moves the cost of the areas' edges and splits into the profile, after counts_take. Nodes that
 * have no cost in or beneath them are left out. A large tree is walked on another thread: between
 * the two calls the caller may use the conversion and add any rows but stacks. */
struct stack_walk *stack_walk_begin(struct stack_tree *tree, struct conversion *conversion,
                                    struct area *const *areas, size_t area_count);
void stack_walk_end(struct stack_walk *walk);

/* Zeroes the cost of an area's edges and splits. */
void stack_tree_discard(const struct session *session, const struct area *area);

/* Makes the stacks add up to the profile's costs, which they miss where a kill has cut the
 * collector short. Cost that no stack has goes to a root named "(no stack)". */
void stack_tree_balance(struct profile *profile);

void stack_tree_free(struct stack_tree *tree);

#endif
