/* A call tree seen top-down or inverted, whole or from one function, for one event. A branch's
 * children are worked out when they are first asked for, in time linear in the paths that it sums,
 * so a reader who opens a few branches of a huge tree waits only for those. */
#ifndef FINEGRIND_ANALYSIS_TREE_BRANCHES_H
#define FINEGRIND_ANALYSIS_TREE_BRANCHES_H

#include "analysis/tree/call_tree.h"

/* Branch 0, which has no function. Its children are the roots. */
#define BRANCH_TRUNK 0U

/* Paths without cost are left out. */
struct branch {
    uint32_t function, parent, depth;
    uint32_t first_child, child_count; /* adjacent, costliest first; valid once it is grown */
    bool is_grown, has_children;
    cost_value inclusive; /* inverted: its root's cost on this path */
    cost_value self;      /* 0 if inverted */
    uint64_t calls;       /* likewise */
    size_t first_path, path_count;
};

struct branches {
    const struct call_tree *tree;
    size_t event;
    bool inverted;
    VECTOR(struct branch) all;
    VECTOR(struct branch_path) paths, found;
    uint32_t *groups; /* for each function */
};

/* With a `focus` other than PROFILE_NONE that function is the only root, summed over its outermost
 * calls. The tree must outlive the branches. */
void branches_start(struct branches *branches, const struct call_tree *tree, size_t function_count,
                    size_t event, bool inverted, uint32_t focus);

/* Returns a copy of the branch, with its children. */
struct branch branches_grow(struct branches *branches, uint32_t index);

/* The tree's node of a top-down branch, or the first of those that it sums under a focus. */
uint32_t branches_node(const struct branches *branches, uint32_t index);

void branches_free(struct branches *branches);

#endif
