/* The nodes in a track's arena: making them, and finding their relatives. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_NODES_H
#define FINEGRIND_COLLECTOR_NODES_H

#include "collector/track.h"

/* Generated code points this far into a node, so that more slots lie within a short offset. */
#if defined(__x86_64__)
#define NODE_HANDLE_BIAS 128
#else
#define NODE_HANDLE_BIAS 0
#endif

static inline uint64_t node_handle(const struct recording_node *node)
{
    return (uint64_t)node + NODE_HANDLE_BIAS;
}

static inline struct recording_node *node_of_handle(uint64_t handle)
{
    return (struct recording_node *)(handle - NODE_HANDLE_BIAS);
}

static inline struct recording_node *nodes_at(const struct track *track, uint32_t number)
{
    return (struct recording_node *)(track->nodes + (size_t)number * NODE_UNIT_BYTES);
}

static inline uint32_t nodes_number(const struct track *track, const struct recording_node *node)
{
    return (uint32_t)((size_t)((const char *)node - track->nodes) / NODE_UNIT_BYTES);
}

/* NULL for a root. */
static inline struct recording_node *nodes_parent(const struct track *track,
                                                  const struct recording_node *node)
{
    return node->parent ? nodes_at(track, node->parent) : NULL;
}

/* The node's largest twin, or itself. */
static inline struct recording_node *nodes_newest(const struct track *track,
                                                  struct recording_node *node)
{
    while (!(node->tag & NODE_TAG_MARK))
        node = nodes_at(track, node->tag);
    return node;
}

static inline struct recording_arc *node_arc(const struct recording_node *node)
{
    return &session->arcs[node->arc];
}

static inline uint32_t node_function(const struct recording_node *node)
{
    return node->tag & NODE_TAG_MARK ? (node->tag ^ NODE_TAG_MARK) >> 4 : node_arc(node)->callee;
}

static inline struct recording_node *nodes_root(const struct track *track,
                                                struct recording_node *node)
{
    while (node->parent)
        node = nodes_parent(track, node);
    return node;
}

/* Where a link that is set leads. */
static inline struct recording_node *node_linked(const struct recording_node *node, uint32_t link)
{
    return (struct recording_node *)((char *)node + node_slots(node)[link].distance -
                                     NODE_LINK_SKEW);
}

static inline void node_set_link(struct recording_node *node, uint32_t link,
                                 const struct recording_node *to)
{
    node_slots(node)[link] = (union recording_slot){
        .distance = (int32_t)((const char *)to - (char *)node) + NODE_LINK_SKEW,
        .mark = NODE_LINK_MARK};
}

/* Makes one of the area's arenas the track's. */
void nodes_use_arena(struct track *track, struct recording_area *area, unsigned arena);

/* Whether the arena lacks memory before its generation has ended. */
static inline bool nodes_overflow(const struct track *track)
{
    return track->arena->node_units >= settings.full_units || track->bookings_are_full;
}

/* Whether renewal_run is due. */
static inline bool nodes_are_full(const struct track *track)
{
    return track->arena->node_count >= track->arena->full_nodes || nodes_overflow(track);
}

/* Adds a node of the function with a copy of this header, but for its tag. */
struct recording_node *nodes_add(struct track *track, const struct recording_node *header,
                                 uint32_t function);

struct recording_node *nodes_grow(struct track *track, struct recording_node *node,
                                  unsigned size_class);

/* Returns the node's newest twin, made large enough. */
static inline struct recording_node *nodes_fit(struct track *track, struct recording_node *node,
                                               unsigned size_class)
{
    node = nodes_newest(track, node);
    return node->size_class >= size_class ? node : nodes_grow(track, node, size_class);
}

/* Memory in which every check of a tag fails. */
static inline struct recording_node *nodes_nowhere(const struct track *track)
{
    return nodes_at(track, settings.full_units + RECORDING_SPARE_UNITS - RECORDING_EMPTY_UNITS);
}

#endif
