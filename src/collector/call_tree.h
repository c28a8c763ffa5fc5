/* A thread's calling-context tree, as an automaton: from a node, an arc leads along an edge to the
 * next node. Needs no lock.
 *
 * Recursion folds back to an ancestor only if no function has joined the path since. Every path
 * therefore holds all the functions that were active, and inclusive cost stays exact. Within an
 * allowance of nodes each, that goes for inlined functions too, and the ancestor must have the same
 * caller.
 *
 * A large tree fits no cache of the host's, so a hash table is only the second resort. A function
 * mostly makes its calls in the same order as last time: its first call's edge was made just after
 * the function's own, and each edge's `next` is the one that followed it. */
#ifndef FINEGRIND_COLLECTOR_CALL_TREE_H
#define FINEGRIND_COLLECTOR_CALL_TREE_H

#include "collector/track.h"

void call_tree_init(struct track *track);

/* The edge that `arc` takes from `node`, added if it is new; 0 where the node stays as it is.
 * `depth` is the number of open calls. */
uint32_t call_tree_step(struct track *track, uint32_t node, uint32_t arc, uint64_t depth);

static inline struct recording_edge *call_tree_edge(const struct track *track, uint32_t edge,
                                                    unsigned events)
{
    return (void *)(track->edges + edge * (sizeof(struct recording_edge) + events * 8UL));
}

#endif
