/* A thread's calling-context tree, as an automaton: from a node, an arc leads along an edge to the
 * next node. Needs no lock.
 *
 * Recursion folds back to an ancestor only if no function has joined the path since. Every path
 * therefore holds all the functions that were active, and inclusive cost stays exact. */
#ifndef FINEGRIND_COLLECTOR_CALL_TREE_H
#define FINEGRIND_COLLECTOR_CALL_TREE_H

#include "collector/track.h"

void call_tree_init(struct track *track);

/* Returns the new edge, or 0 where the node stays as it is. */
uint32_t call_tree_add(struct track *track, uint32_t node, uint32_t arc);

static inline struct recording_edge *call_tree_edge(const struct track *track, uint32_t edge,
                                                    unsigned events)
{
    return (void *)(track->edges + edge * (sizeof(struct recording_edge) + events * 8UL));
}

static inline uint32_t call_tree_hash(uint32_t node, uint32_t arc)
{
    return (node + arc * 0x3c6ef372U) * 0x9e3779b1U;
}

/* The edge that `arc` takes from `node`, or 0 if it has not been added. */
static inline uint32_t call_tree_find(const struct track *track, uint32_t node, uint32_t arc,
                                      unsigned events)
{
    uint32_t index = track->buckets[call_tree_hash(node, arc) >> track->bucket_shift];
    while (index) {
        const struct recording_edge *edge = call_tree_edge(track, index, events);
        if (__builtin_expect(edge->parent == node && edge->arc == arc, 1))
            break;
        index = edge->next;
    }
    return index;
}

#endif
