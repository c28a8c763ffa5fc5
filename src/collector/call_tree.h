/* A thread's calling-context tree, as an automaton: from a node, an arc leads along an edge to the
 * next node. Needs no lock.
 *
 * Recursion folds back to an ancestor only if no function has joined the path since. Every path
 * therefore holds all the functions that were active, and inclusive cost stays exact. Within an
 * allowance of nodes each, that goes for inlined functions too, and the ancestor must have the same
 * caller.
 *
 * A function mostly makes its calls in the same order as last time. So a place in the tree is a
 * *link*: the `first` of the edge just entered, or the `next` of the one just left. It holds the
 * edge that was taken from there before, or 0, and only if that has another arc must one be sought.
 */
#ifndef FINEGRIND_COLLECTOR_CALL_TREE_H
#define FINEGRIND_COLLECTOR_CALL_TREE_H

#include "collector/track.h"

void call_tree_init(struct track *track);

/* The edge that `arc` takes from a link's node, added if it is new; 0 where the node stays as it
 * is. `depth` is the number of open calls. */
uint32_t call_tree_step(struct track *track, uint32_t *link, uint32_t arc, uint64_t depth);

static inline struct recording_edge *call_tree_edge(const struct track *track, uint32_t edge,
                                                    unsigned events)
{
    return (void *)(track->edges + edge * (sizeof(struct recording_edge) + events * 8UL));
}

static inline uint32_t *call_tree_top(const struct track *track)
{
    return &call_tree_edge(track, 0, 0)->first;
}

static inline uint32_t call_tree_node(const struct track *track, const uint32_t *link,
                                      unsigned events)
{
    uint32_t offset = (uint32_t)((const char *)link - track->edges);
    uint32_t index = offset / (uint32_t)(sizeof(struct recording_edge) + events * 8UL);
    const struct recording_edge *edge = call_tree_edge(track, index, events);
    return link == &edge->next ? edge->parent : edge->folds ? track->edge_words[index] : index;
}

#endif
