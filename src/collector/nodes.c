#include "collector/nodes.h"

void nodes_use_arena(struct track *track, struct recording_area *area, unsigned arena)
{
    track->arena = &area->arenas[arena];
    if (!track->arena->node_units)
        track->arena->node_units = 1;
    track->nodes = (char *)area + settings.area.nodes[arena];
    track->bookings = (char *)area + settings.area.bookings[arena];
}

struct recording_node *nodes_add(struct track *track, const struct recording_node *header,
                                 uint32_t function)
{
    struct recording_node *node = nodes_at(track, track->arena->node_units);
    uint32_t end = track->arena->node_units + (1U << header->size_class);
    if (nodes_at(track, end) > nodes_nowhere(track))
        session_fail("internal error: a thread's call tree has overflowed; please report this");
    *node = *header;
    for (unsigned size_class = 0; size_class <= header->size_class; size_class++)
        node_slots(node)[node_tag_slot(size_class)].mark = node_tag(function, size_class);
    /* After a kill the recorder must find only whole nodes. */
    __atomic_store_n(&track->arena->node_units, end, __ATOMIC_RELEASE);
    __builtin_prefetch(nodes_at(track, end + 4), 1);
    return node;
}

struct recording_node *nodes_grow(struct track *track, struct recording_node *node,
                                  unsigned size_class)
{
    struct recording_node header = *node;
    header.size_class = size_class;
    struct recording_node *twin = nodes_add(track, &header, node_function(node));
    union recording_slot *slots = node_slots(node);
    for (uint32_t slot = NODE_FIRST_SLOT; slot < node_class_slots(node->size_class); slot++)
        if (slots[slot].mark == NODE_LINK_MARK)
            node_set_link(twin, slot, node_linked(node, slot));
    for (unsigned smaller = 1; smaller <= node->size_class; smaller++)
        slots[node_tag_slot(smaller)].mark = 0;
    node->tag = nodes_number(track, twin);
    if (node_arc(node)->size_class < size_class)
        node_arc(node)->size_class = (uint8_t)size_class;
    return twin;
}
