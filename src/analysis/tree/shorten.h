/* A list of stacks repeats each path, so a very deep tree makes one of quadratic size. */
#ifndef FINEGRIND_ANALYSIS_TREE_SHORTEN_H
#define FINEGRIND_ANALYSIS_TREE_SHORTEN_H

#include "analysis/tree/call_tree.h"

#define SHORTEN_GAP_NAME "(frames left out)"

/* The depth that keeps such a list in proportion to the tree, or 0 if it is so already. */
uint32_t call_tree_listable_depth(const struct call_tree *tree);

/* A path with more than `depth` real frames keeps the outermost of them, then a function that
 * stands for the gap, which the analysis gains, and then its last real frame with what is inlined
 * there. So every function keeps its self cost. Guesses are dropped. */
void call_tree_shorten(struct call_tree *tree, struct analysis *analysis, uint64_t depth);

#endif
