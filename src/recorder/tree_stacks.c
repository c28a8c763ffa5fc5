#include "recorder/tree_stacks.h"

#include "base/memory.h"
#include "profile/stack_limits.h"
#include "recorder/row.h"
#include "recorder/site_events.h"

#include <string.h>

/* Moves the sums, which are parts of a node's self cost, to its path and its inlined functions. */
static void add_parts(struct tree_stacks *stacks, uint32_t node)
{
    struct spot_sums *sums = &stacks->sums;
    struct position at = stacks->positions.items[node];
    inlined_totals_add_parts(&stacks->spots.inlined, at.call, sums);
    if (!at.is_merged)
        path_table_add_parts(&stacks->paths, at.path, sums);
    spot_sums_clear(sums);
}

static bool has_parts(struct tree_stacks *stacks, const struct conversion *conversion,
                      const struct harvest *harvest, uint32_t index)
{
    const struct harvested_node *node = &harvest->nodes.items[index];
    return stacks->positions.items[index].path && !node->is_hosted &&
           spots_have_parts(&stacks->spots, conversion, node->function);
}

static void add_count(struct tree_stacks *stacks, struct conversion *conversion, uint32_t function,
                      struct harvested_count count)
{
    for (const struct spot_share *share =
             spots_of_exit(&stacks->spots, conversion, function, count.exit);
         share->spot; share++) {
        uint64_t *row = spot_sums_row(&stacks->sums, share->spot);
        if (stacks->paths.events > 1)
            slots_add_work(&conversion->session->settings, &share->work, count.count, row);
        else
            row[0] += count.count * (uint64_t)share->work.instructions;
    }
}

static void add_counts(struct tree_stacks *stacks, struct conversion *conversion,
                       const struct harvest *harvest)
{
    const struct harvested_count *counts = harvest->counts.items;
    for (size_t i = 0; i < harvest->counts.count;) {
        uint32_t node = counts[i].node, function = harvest->nodes.items[node].function;
        bool is_wanted = has_parts(stacks, conversion, harvest, node);
        for (; i < harvest->counts.count && counts[i].node == node; i++)
            if (is_wanted)
                add_count(stacks, conversion, function, counts[i]);
        if (stacks->sums.spots.count)
            add_parts(stacks, node);
    }
}

/* Bookings come in the order of their first misses, so those of each node are linked first. */
static void add_bookings(struct tree_stacks *stacks, struct conversion *conversion,
                         const struct harvest *harvest)
{
    const struct session *session = conversion->session;
    const struct harvested_booking *bookings = harvest->bookings.items;
    VECTOR_RESERVE(&stacks->earlier_bookings, harvest->bookings.count);
    for (uint32_t i = 0; i < harvest->bookings.count; i++) {
        uint32_t *last = &stacks->positions.items[bookings[i].node].last_booking;
        stacks->earlier_bookings.items[i] = *last;
        *last = i + 1;
    }
    for (uint32_t node = 1; harvest->bookings.count && node < harvest->nodes.count; node++) {
        if (!harvest->contexts.items[harvest->nodes.items[node].context].is_listed ||
            !has_parts(stacks, conversion, harvest, node))
            continue;
        for (uint32_t next = stacks->positions.items[node].last_booking; next--;
             next = stacks->earlier_bookings.items[next]) {
            uint64_t spot = spots_of_site(&stacks->spots, conversion, bookings[next].site);
            if (spot)
                site_events_add_counters(
                    &session->settings, session->shared->sites[bookings[next].site].kind,
                    harvest->booked.items + (size_t)next * session->settings.site_counters,
                    spot_sums_row(&stacks->sums, spot));
        }
        add_parts(stacks, node);
    }
}

static void add_node(struct tree_stacks *stacks, struct conversion *conversion,
                     const struct harvest *harvest, size_t index)
{
    const struct harvested_node *node = &harvest->nodes.items[index];
    struct path_table *paths = &stacks->paths;
    const uint64_t *self = harvest_self(harvest, index);
    const uint64_t *inclusive = harvest->inclusive.items + index * harvest->columns;
    struct position at = stacks->positions.items[node->parent];
    /* A node that has just been entered has only its calls. */
    if (!row_has_any(inclusive, paths->events) && !(node->entries && at.path && node->collects))
        return;
    uint32_t arc = at.host_arc ? at.host_arc : node->is_member ? 0 : node->arc;
    uint64_t spot = node->parent && arc ? spots_of_arc(&stacks->spots, conversion, arc) : 0;
    if (spot_chain(spot))
        at.call =
            inlined_totals_add_call(&stacks->spots.inlined, at.call, spot_chain(spot), inclusive);
    at.host_arc = node->is_hosted && at.path ? arc : 0;
    if (!at.is_merged && !(node->is_hosted && at.path)) {
        at.is_merged = paths->floor > 0 && cheap_paths_has(&stacks->cheap, index);
        at.path = path_table_child(paths, at.path, at.is_merged ? PATH_MERGED : node->function,
                                   spot, at.is_merged ? 0 : arc);
        paths->all.items[at.path].entries += node->entries;
        row_add(path_table_self(paths, at.path), at.is_merged ? inclusive : self, paths->events);
    } else if (!at.is_merged) {
        row_add(path_table_self(paths, at.path), self, paths->events);
        if (spot && (spot & SPOT_KIND) != SPOT_SITE) {
            row_add(spot_sums_row(&stacks->sums, spot), self, paths->events);
            path_table_add_parts(paths, at.path, &stacks->sums);
            spot_sums_clear(&stacks->sums);
        }
    }
    stacks->positions.items[index] = at;
}

void tree_stacks_add(struct tree_stacks *stacks, struct conversion *conversion,
                     const struct harvest *harvest)
{
    const struct session *session = conversion->session;
    size_t events = session->settings.event_count;
    path_table_begin(&stacks->paths, events);
    spots_make_room(&stacks->spots, conversion);
    stacks->sums.columns = events > 1 ? harvest->columns : 1;
    stacks->positions.count = 0;
    VECTOR_LENGTHEN(&stacks->positions, harvest->nodes.count);
    if (stacks->paths.floor > 0)
        cheap_paths_find(&stacks->cheap, harvest);
    for (size_t i = 1; i < harvest->nodes.count; i++)
        add_node(stacks, conversion, harvest, i);
    add_counts(stacks, conversion, harvest);
    add_bookings(stacks, conversion, harvest);
    inlined_totals_settle(&stacks->spots.inlined, conversion->profile, harvest->inclusive.items);
    path_table_prune(&stacks->paths, session->settings.stack_node_limit, false);
}

void tree_stacks_forget_exits(struct tree_stacks *stacks)
{
    VECTOR_FREE(&stacks->positions);
    cheap_paths_free(&stacks->cheap);
    VECTOR_FREE(&stacks->earlier_bookings);
    spots_forget_exits(&stacks->spots);
}

struct writing {
    struct tree_stacks *stacks;
    struct conversion *conversion;
    uint32_t *nodes; /* the profile's, for each path */
    struct map passages;
};

/* The profile's node for a spot of a path: its own, or a child for other generated code. */
static uint32_t node_at(struct writing *writing, uint32_t path, uint64_t spot)
{
    uint32_t node = writing->nodes[path];
    if ((spot & SPOT_KIND) != SPOT_GENERATED)
        return node;
    struct profile *profile = writing->conversion->profile;
    struct generated_spot at = writing->stacks->spots.generated.items[spot & ~SPOT_KIND];
    uint32_t other = conversion_other_generated(
        writing->conversion, writing->stacks->paths.all.items[path].function, at.address, at.time);
    if (other == PROFILE_NONE)
        return node;
    uint32_t *child = map_slot(&writing->passages, node, other);
    if (*child == MAP_ABSENT) {
        *child = (uint32_t)profile->stacks.count;
        profile_add_stack(profile, (struct profile_stack){.parent = node,
                                                          .function = other,
                                                          .call_inlined = PROFILE_NONE});
    }
    return *child;
}

static uint32_t frame_of(uint64_t spot)
{
    return (spot & SPOT_KIND) == SPOT_INLINED ? (uint32_t)spot : PROFILE_NONE;
}

static void write_path(struct writing *writing, uint32_t index)
{
    struct conversion *conversion = writing->conversion;
    struct profile *profile = conversion->profile;
    const struct path_table *paths = &writing->stacks->paths;
    const struct path *path = &paths->all.items[index];
    struct profile_stack node = {
        .count = path->entries,
        .parent = path->parent ? node_at(writing, path->parent, path->spot) : PROFILE_NONE,
        .function = path->function == PATH_MERGED
                        ? conversion_special_function(profile, MERGED_CONTEXTS)
                        : conversion_function(conversion, path->function),
        .call_inlined = frame_of(path->spot)};
    const struct recording_arc *arc = &conversion->session->shared->arcs[path->arc];
    if (path->arc && path->parent)
        node.call_address = conversion_locate(conversion, arc->object, arc->address).address;
    profile->stacks_merged |= path->function == PATH_MERGED;
    writing->nodes[index] = (uint32_t)profile->stacks.count;
    memcpy(profile_add_stack(profile, node), path_table_self(paths, index),
           paths->events * sizeof(uint64_t));
}

static void move_row(uint64_t *from, uint64_t *to, const uint64_t *row, size_t events)
{
    for (size_t event = 0; event < events; event++) {
        from[event] -= row[event];
        to[event] += row[event];
    }
}

/* What the parts leave of a path's self cost lies in no inlined frame. */
static void write_parts(struct writing *writing, uint32_t path)
{
    struct conversion *conversion = writing->conversion;
    struct profile *profile = conversion->profile;
    const struct path_table *paths = &writing->stacks->paths;
    uint32_t node = writing->nodes[path];
    uint64_t *self = path_table_self(paths, path);
    for (uint32_t part = paths->first_parts.items[path]; part;
         part = paths->parts.items[part].next) {
        uint64_t spot = paths->parts.items[part].spot;
        const uint64_t *values = path_table_part(paths, part);
        uint32_t other = node_at(writing, path, spot);
        if (other != node)
            move_row((uint64_t *)profile_stack_values(profile, node),
                     (uint64_t *)profile_stack_values(profile, other), values, paths->events);
        else if (frame_of(spot) != PROFILE_NONE && conversion->session->settings.inlined_paths &&
                 row_has_any(values, paths->events))
            move_row(self,
                     (uint64_t *)profile_add_split(profile,
                                                   (struct profile_split){node, frame_of(spot)}),
                     values, paths->events);
    }
    uint32_t function = paths->all.items[path].function;
    if (conversion->session->shared->functions[function].object &&
        spots_have_parts(&writing->stacks->spots, conversion, function) &&
        row_has_any(self, paths->events))
        memcpy(profile_add_split(profile, (struct profile_split){node, PROFILE_NONE}), self,
               paths->events * sizeof *self);
}

void tree_stacks_write(struct tree_stacks *stacks, struct conversion *conversion)
{
    tree_stacks_forget_exits(stacks);
    path_table_prune(&stacks->paths, conversion->session->settings.stack_node_limit, true);
    struct writing writing = {.stacks = stacks,
                              .conversion = conversion,
                              .nodes =
                                  memory_zeroed(stacks->paths.all.count + 1, sizeof(uint32_t))};
    for (uint32_t i = 1; i < stacks->paths.all.count; i++)
        write_path(&writing, i);
    for (uint32_t i = 1; i < stacks->paths.all.count; i++)
        write_parts(&writing, i);
    if (conversion->profile->stacks_merged && conversion->session->settings.inlined_paths)
        inlined_totals_write(&stacks->spots.inlined, conversion->profile);
    free(writing.nodes);
    map_free(&writing.passages);
    tree_stacks_free(stacks);
}

void tree_stacks_free(struct tree_stacks *stacks)
{
    tree_stacks_forget_exits(stacks);
    path_table_free(&stacks->paths);
    spots_free(&stacks->spots);
    spot_sums_free(&stacks->sums);
}
