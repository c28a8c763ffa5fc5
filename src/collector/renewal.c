#include "collector/renewal.h"

#include "collector/bookings.h"
#include "collector/coroutines.h"
#include "collector/memory/origins.h"
#include "collector/path.h"
#include "collector/shadow.h"
#include "collector/simulation.h"

#include <string.h>

bool renewal_was_early;

/* Copies a node with all above it, and returns the copy's number. */
static uint32_t copy(struct renewal *renewal, struct recording_node *node)
{
    const struct track *track = renewal->track;
    uint32_t parent = 0;
    uint32_t count = 0;
    /* The path is empty, so its steps are free to list the nodes that have no copy yet. */
    for (; node; node = nodes_parent(track, node)) {
        node = nodes_newest(track, node);
        if ((parent = table_get(&renewal->copies, node_handle(node), 0)))
            break;
        track->path->steps[++count].node = nodes_number(track, node);
    }
    for (; count; count--) {
        node = nodes_at(track, track->path->steps[count].node);
        struct recording_node header = *node;
        header.parent = parent;
        header.size_class = 0;
        if (!renewal->keeps_landings)
            header.minus_return = NODE_NO_RETURN;
        parent = nodes_number(&renewal->target,
                              nodes_add(&renewal->target, &header, node_function(node)));
        *table_slot(&renewal->copies, node_handle(node), 0) = parent;
    }
    return parent;
}

/* What does not fit is dropped; a caller can be found again from the program's stack. */
static bool has_room(const struct renewal *renewal)
{
    return renewal->target.arena->node_units < settings.full_units / 2;
}

/* Most entries are left from calls that have ended. A call that is open on this stack lies on the
 * running path, or beneath it in a recursion that was folded, and so under no new arc. */
static bool may_be_open(const struct renewal *renewal, struct recording_node *node)
{
    const struct track *track = renewal->track;
    if (renewal->keeps_all_calls || !node->parent || !node->context)
        return true;
    struct recording_node *first = node;
    while (!first->is_first && first->parent)
        first = nodes_parent(track, first);
    return table_get(&renewal->copies, node_handle(nodes_newest(track, first)), 0) ||
           coroutines_root(track, node);
}

static void copy_entry(uint64_t *entry, void *data)
{
    struct renewal *renewal = data;
    struct recording_node *node = shadow_node(renewal->track, *entry);
    /* Afterwards a twin's copy is found without a look at the old arena. */
    if (node && has_room(renewal) && may_be_open(renewal, node)) {
        uint32_t number = copy(renewal, node);
        *table_slot(&renewal->copies, *entry, 0) = number;
    }
}

static void move_entry(uint64_t *entry, void *data)
{
    const struct renewal *renewal = data;
    uint32_t number = table_get(&renewal->copies, *entry, 0);
    *entry = number ? node_handle(nodes_at(renewal->track, number)) : 0;
}

static void copy_open_calls(struct renewal *renewal, struct recording_area *area, unsigned arena)
{
    struct track *track = renewal->track;
    path_reach(track, NULL);
    nodes_use_arena(&renewal->target, area, arena);
    renewal->keeps_all_calls = !track->node || settings.cachegrind ||
                               coroutines_root(track, track->node) ||
                               node_arc(nodes_root(track, track->node))->kind == ARC_HANDLER;
    if (track->node) {
        uint32_t number = copy(renewal, track->node);
        *table_slot(&renewal->copies, node_handle(track->node), 0) = number;
    }
    shadow_visit(track, copy_entry, renewal);
}

static void move_in(struct renewal *renewal, unsigned arena)
{
    struct track *track = renewal->track;
    track->nodes_made += track->arena->node_count;
    track->area->arena = (uint8_t)arena;
    nodes_use_arena(track, track->area, arena);
    shadow_visit(track, move_entry, renewal);
    if (track->node)
        track->node = nodes_at(track, table_get(&renewal->copies, node_handle(track->node), 0));
    table_clear(&track->unlinked);
    origins_forget_nodes(track);
    table_clear(&renewal->copies);
}

/* A resident line keeps the booking that loaded it, if its path has room. */
static uint64_t *move_owner(uint64_t *counters, void *data)
{
    struct renewal *renewal = data;
    const struct track *track = renewal->track;
    uint64_t offset = (uint64_t)counters - (uint64_t)track->bookings;
    size_t bytes = recording_booking_bytes(&settings);
    if (offset / bytes >= track->arena->booking_count)
        return counters;
    if (!renewal->keeps_landings || !has_room(renewal) ||
        renewal->target.arena->booking_count >= settings.full_bookings / 2)
        return NULL;
    const struct recording_booking *booking = bookings_at(track, (uint32_t)(offset / bytes));
    uint32_t node = copy(renewal, nodes_at(track, booking->node));
    return bookings_counters(&renewal->target, node, booking->site) +
           (counters - booking->counters);
}

static void await_empty(struct track *track, unsigned arena)
{
    struct recording_arena *state = &track->area->arenas[arena];
    if (__atomic_load_n(&state->node_units, __ATOMIC_ACQUIRE))
        session_request(REQUEST_HARVEST, UINT64_MAX, 0, 0);
    if (!__atomic_load_n(&state->node_units, __ATOMIC_ACQUIRE))
        return;
    /* The recorder has died, or cannot reach this area. */
    char *area = (char *)track->area;
    memset(area + settings.area.nodes[arena], 0, (size_t)state->node_units * NODE_UNIT_BYTES);
    memset(area + settings.area.bookings[arena], 0,
           state->booking_count * recording_booking_bytes(&settings));
    *state = (struct recording_arena){0};
}

void renewal_run(struct track *track, bool keeps_landings)
{
    struct renewal renewal = {.track = track, .keeps_landings = keeps_landings};
    unsigned arena = !track->area->arena;
    simulation_settle(track);
    renewal_was_early |= nodes_overflow(track);
    await_empty(track, arena);
    copy_open_calls(&renewal, track->area, arena);
    renewal.target.booking_index = track->booking_index;
    renewal.target.booking_mask = track->booking_mask;
    bookings_start(&renewal.target);
    simulation_move_owners(track, move_owner, &renewal);
    track->booking_index = renewal.target.booking_index;
    track->booking_mask = renewal.target.booking_mask;
    move_in(&renewal, arena);
    session_request(REQUEST_HARVEST, track->area_index, 0, 0);
}

void renewal_prepare_fork(struct renewal *renewal, struct track *track, struct recording_area *area)
{
    *renewal = (struct renewal){.track = track, .keeps_landings = true};
    copy_open_calls(renewal, area, 0);
}

void renewal_finish_fork(struct renewal *renewal)
{
    move_in(renewal, 0);
    bookings_start(renewal->track);
    simulation_disown(renewal->track);
}
