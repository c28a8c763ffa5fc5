/* Divides the self cost of a tree's real functions among their inlined frames.
 *
 * The profile's splits are exact. What they leave over goes first by each node's own splits, where
 * those are a fair sample, and then in proportion to what the frames have left. Nodes take from the
 * frames' supply, so the sums for each node and for each frame both come out exact. */
#ifndef FINEGRIND_ANALYSIS_TREE_INLINES_H
#define FINEGRIND_ANALYSIS_TREE_INLINES_H

#include "analysis/tree/call_tree.h"

/* The node for a frame, below the node of the frame's real function. */
uint32_t tree_inlines_descend(struct call_tree *tree, const struct analysis *analysis,
                              uint32_t node, uint32_t frame);

/* `nodes` gives the tree's node for each of the profile's, or PROFILE_NONE. Those of the tree for
 * which `is_divided` is false keep their cost. Sets the tree's `guessed`, and its `guesses` for
 * `event`. */
void tree_inlines_divide(struct call_tree *tree, const struct analysis *analysis,
                         const uint32_t *nodes, const bool *is_divided, size_t event);

#endif
