#include "collector/nodes.h"

enum {
    FIRST_MILESTONE = SMALL_PAGES_BYTES / NODE_UNIT_BYTES,
    UNITS_BETWEEN_MILESTONES = HUGE_PAGE_BYTES / NODE_UNIT_BYTES / 2,
    FIRST_FULL_NODES = 10000,
    START_NODES = 200000,
    GENERATIONS_FOR_ARENA = 3,
    UNITS_AHEAD = 48 /* of an arena's end, that are on their way to the cache */
};

/* Most nodes serve only a program's start. Small arenas spare it the faults of fresh memory, and
 * have the recorder read those nodes while it runs. */
static uint32_t room_for_nodes(const struct track *track)
{
    uint64_t past_start = track->nodes_made > START_NODES ? track->nodes_made - START_NODES : 0;
    uint64_t room = FIRST_FULL_NODES + past_start / GENERATIONS_FOR_ARENA;
    room = room < settings.full_nodes ? room : settings.full_nodes;
    /* The copies of open calls must not be most of the work. */
    return room > track->arena->node_count ? (uint32_t)room : track->arena->node_count;
}

void nodes_use_arena(struct track *track, struct recording_area *area, unsigned arena)
{
    track->arena = &area->arenas[arena];
    if (!track->arena->node_units)
        track->arena->node_units = 1;
    if (track->area && !track->arena->full_nodes)
        track->arena->full_nodes = track->arena->node_count + room_for_nodes(track);
    track->bookings_are_full = false;
    track->nodes = (char *)area + settings.area.nodes[arena];
    track->bookings = (char *)area + settings.area.bookings[arena];
}

static __attribute__((cold)) void pass_milestone(struct track *track, uint32_t end)
{
    if (nodes_at(track, end + UNITS_BETWEEN_MILESTONES) > nodes_nowhere(track))
        session_fail("internal error: a thread's call tree has overflowed; please report this");
    /* A renewal's target belongs to no area, and a small tree is better off in small pages. */
    if (track->area && track->arena->milestone)
        session_ask_for_pages(track->area_index);
    track->arena->milestone =
        end + (track->arena->milestone ? UNITS_BETWEEN_MILESTONES : FIRST_MILESTONE);
}

struct recording_node *nodes_add(struct track *track, const struct recording_node *header,
                                 uint32_t function)
{
    struct recording_node *node = nodes_at(track, track->arena->node_units);
    uint32_t end = track->arena->node_units + (1U << header->size_class);
    if (end > track->arena->milestone)
        pass_milestone(track, end);
    track->arena->node_count++;
    node->place = header->place;
    node->traits = header->traits;
    node->minus_return = header->minus_return;
    node->landing = header->landing;
    for (unsigned size_class = 0; size_class <= header->size_class; size_class++)
        node_slots(node)[node_tag_slot(size_class)].mark = node_tag(function, size_class);
    /* After a kill the recorder must find only whole nodes. */
    __atomic_store_n(&track->arena->node_units, end, __ATOMIC_RELEASE);
    for (uint32_t unit = 0; unit < 1U << header->size_class && unit < UNITS_AHEAD; unit++)
        __builtin_prefetch(nodes_at(track, end + UNITS_AHEAD - 1 - unit), 1);
    return node;
}

/* The twin is filled before it is added, so that a kill leaves the counts in exactly one of them.
 */
struct recording_node *nodes_grow(struct track *track, struct recording_node *node,
                                  unsigned size_class)
{
    struct recording_node header = *node, *twin = nodes_at(track, track->arena->node_units);
    header.size_class = size_class;
    union recording_slot *slots = node_slots(node);
    for (uint32_t slot = NODE_FIRST_SLOT; slot < node_class_slots(node->size_class); slot++) {
        if (slots[slot].mark == NODE_LINK_MARK)
            node_set_link(twin, slot, node_linked(node, slot));
        else
            node_slots(twin)[slot] = slots[slot];
    }
    for (unsigned smaller = 1; smaller <= node->size_class; smaller++)
        slots[node_tag_slot(smaller)].mark = 0;
    node->tag = nodes_number(track, twin);
    nodes_add(track, &header, node_function(&header));
    track->arena->node_count--;
    if (node_arc(node)->size_class < size_class)
        node_arc(node)->size_class = (uint8_t)size_class;
    track->node = track->node == node ? twin : track->node;
    return twin;
}
