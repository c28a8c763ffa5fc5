/* The call tree over an analysis's functions, inlined ones included.
 *
 * It is exact where the profile has stacks, but for `guessed`: see tree_inlines.h.
 * Without stacks it is an estimate from the arcs. Either way the self costs of a function's nodes
 * add up to its own exactly, and all of them to the total. A profile without calls gives roots. */
#ifndef FINEGRIND_ANALYSIS_TREE_CALL_TREE_H
#define FINEGRIND_ANALYSIS_TREE_CALL_TREE_H

#include "analysis/analysis.h"

/* Parents precede their children. Siblings have different functions and are in no order. Links
 * that lead nowhere hold PROFILE_NONE. Paths can be very deep: do not recurse over them. */
struct call_tree_node {
    uint32_t function;
    uint32_t parent, first_child, next_sibling;
    uint64_t calls; /* 0 where unknown: in estimated and inverted trees, and if inlined */
};

/* The most of a real function's self cost on one path that may lie in a wrong inlined frame. */
struct call_tree_guess {
    uint32_t node;
    cost_value amount;
};

struct call_tree {
    size_t event_count;
    bool estimated;
    VECTOR(struct call_tree_guess) guesses; /* in the event that it was built for */
    cost_value *guessed;                    /* for each event, the sum of all guesses */
    uint32_t first_root;
    VECTOR(struct call_tree_node) nodes;
    VECTOR(cost_value) self;
    cost_value *inclusive;
    struct hash_index index;
};

void call_tree_build(struct call_tree *tree, const struct analysis *analysis);

/* A faster, smaller tree: a node whose inclusive cost in `event` is below `least` keeps the self
 * cost of its inlined frames as its own. Inlined frames that make calls are still there. */
void call_tree_build_coarse(struct call_tree *tree, const struct analysis *analysis, size_t event,
                            double least);

/* Builds the tree whose roots are the functions with self cost, and whose children are callers. A
 * node's inclusive cost is its root's self cost on that path. The whole of it can be far larger
 * than `tree`, so callers are left out, and booked as self cost, where the magnitudes of their cost
 * in `event` sum to less than `least_weight`, and after `levels` levels. */
void call_tree_invert(struct call_tree *inverted, const struct call_tree *tree, size_t event,
                      double least_weight, uint64_t levels);

void call_tree_free(struct call_tree *tree);

/* For builders: start a tree, find or add children and add to their self cost, then finish it. */
void call_tree_init(struct call_tree *tree, size_t event_count);
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function);
/* Adds a child that is known to be new. call_tree_child will not find it. */
uint32_t call_tree_append(struct call_tree *tree, uint32_t parent, uint32_t function);
void call_tree_finish(struct call_tree *tree);

/* Works out inclusive costs again, after a change to self costs. */
void call_tree_sum(struct call_tree *tree);

/* The two ways in which call_tree_build_coarse fills a started tree. */
void call_tree_add_stacks(struct call_tree *tree, const struct analysis *analysis, size_t event,
                          double least);
void call_tree_estimate(struct call_tree *tree, const struct analysis *analysis);

/* Where samples stand beside counts, moves a sampled path to its function's only counted one. */
void call_tree_graft_samples(struct call_tree *tree, const struct analysis *analysis);

static inline cost_value *call_tree_self(const struct call_tree *tree, size_t node)
{
    return tree->self.items + node * tree->event_count;
}

static inline const cost_value *call_tree_inclusive(const struct call_tree *tree, size_t node)
{
    return tree->inclusive + node * tree->event_count;
}

/* For each function of the analysis, whether a guess can have changed its nodes; to be freed. */
bool *call_tree_guessed_functions(const struct call_tree *tree, const struct analysis *analysis);

/* The sum over all roots. */
cost_value call_tree_total(const struct call_tree *tree, size_t event);

/* A depth-first walk that needs no stack and meets each node twice:
 *     for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
 *          call_tree_step(tree, &at))
 * Setting `leaving` on entering a node skips its subtree and the second meeting. */
struct tree_walk {
    uint32_t node, depth;
    bool leaving;
};

static inline struct tree_walk call_tree_walk(const struct call_tree *tree)
{
    return (struct tree_walk){.node = tree->first_root};
}

void call_tree_step(const struct call_tree *tree, struct tree_walk *at);

#endif
