#include "recorder/tree_stacks.h"

#include "base/memory.h"
#include "profile/select.h"
#include "profile/stack_limits.h"
#include "recorder/row.h"
#include "recorder/site_events.h"

#include <string.h>
#include <sys/param.h>

/* The work of an exit in one spot. Those of an exit end with one whose spot is 0. */
struct share {
    uint64_t spot;
    struct work work;
};

static const struct object_info *info_of(const struct conversion *conversion, uint32_t object)
{
    const struct code_map *code = conversion->code;
    return object && object < code->objects.count
               ? object_info(code->objects.items[object].file->object)
               : NULL;
}

/* Whether the cost of a function's code is kept for each spot. */
static bool has_parts(const struct conversion *conversion, uint32_t function)
{
    uint32_t object = conversion->session->shared->functions[function].object;
    const struct object_info *info = info_of(conversion, object);
    return info ? info->has_debug_info && conversion->session->settings.inlined_paths
                : conversion->code->jit != NULL;
}

static uint32_t chain_of(uint64_t spot)
{
    return (spot & SPOT_KIND) == SPOT_INLINED ? (uint32_t)((spot & ~SPOT_KIND) >> 32) : 0;
}

static uint64_t spot_at(struct tree_stacks *stacks, struct conversion *conversion, uint32_t object,
                        uint64_t address, uint64_t time)
{
    if (!object && conversion->code->jit) {
        VECTOR_PUSH(&stacks->generated, (struct generated_spot){address, time});
        return SPOT_GENERATED | (stacks->generated.count - 1);
    }
    struct code_address at = conversion_locate(conversion, object, address);
    uint32_t frame = naming_inlined(conversion->naming, at.object, at.address);
    uint64_t chain = inlined_totals_chain(&stacks->inlined, conversion->profile, at.object, frame);
    return chain ? SPOT_INLINED | chain << 32 | frame : 0;
}

/* `symbolize` finds a call's inlined frames by its address. That takes up to twice the paths, which
 * the system's files are seldom worth. */
static uint64_t spot_of_call(struct tree_stacks *stacks, struct conversion *conversion,
                             uint32_t object, uint64_t address, uint32_t caller)
{
    const struct object_info *info = info_of(conversion, object);
    if (info && !info->has_debug_info) {
        bool awaits_frames =
            conversion->code->options->inlines &&
            !object_is_packaged(conversion->code->objects.items[object].file->path);
        return awaits_frames ? SPOT_SITE | (address & ~SPOT_KIND) : 0;
    }
    uint64_t time = conversion->session->shared->functions[caller % RECORDING_FUNCTION_LIMIT].time;
    return spot_at(stacks, conversion, object, address, time);
}

static uint64_t spot_of_arc(struct tree_stacks *stacks, struct conversion *conversion,
                            uint32_t index)
{
    uint64_t *known = &stacks->arc_spots.items[index];
    if (!*known) {
        struct recording_arc arc = conversion->session->shared->arcs[index];
        uint64_t spot = spot_of_call(stacks, conversion, arc.object, arc.address, arc.caller);
        bool is_lifted =
            chain_of(spot) &&
            profile_is_cold_part(conversion->profile, conversion_function(conversion, arc.callee));
        *known = 1 + (is_lifted ? 0 : spot);
    }
    return *known - 1;
}

/* The spots of a block's first instructions. Its exits mostly ask one after another. */
static const uint64_t *spots_of(struct tree_stacks *stacks, struct conversion *conversion,
                                uint32_t index, unsigned count)
{
    const struct recording_session *shared = conversion->session->shared;
    const struct recording_block *block = &shared->blocks[index];
    struct block_spots *known = &stacks->last_block;
    if (known->block != index) {
        known->block = index;
        known->spots.count = 0;
        known->next_address = block->address;
    }
    for (size_t i = known->spots.count; i < count; i++) {
        VECTOR_PUSH(&known->spots, i && !block->object ? known->spots.items[0]
                                                       : spot_at(stacks, conversion, block->object,
                                                                 known->next_address, block->time));
        known->next_address += shared->lengths[(block->first_length + i) % RECORDING_LENGTH_LIMIT];
    }
    return known->spots.items;
}

static const struct share *shares_of(struct tree_stacks *stacks, struct conversion *conversion,
                                     uint32_t index)
{
    if (stacks->first_shares.items[index])
        return &stacks->shares.items[stacks->first_shares.items[index] - 1];
    const struct recording_session *shared = conversion->session->shared;
    size_t first_share = stacks->shares.count;
    struct recording_exit exit = shared->exits[index];
    const uint64_t *spots = spots_of(stacks, conversion, exit.block, exit.instructions);
    for (unsigned first = 0, end = 0; first < exit.instructions; first = end) {
        while (end < exit.instructions && spots[end] == spots[first])
            end++;
        if (spots[first])
            VECTOR_PUSH(
                &stacks->shares,
                (struct share){spots[first], slots_work(conversion->session, &exit, first, end)});
    }
    VECTOR_PUSH(&stacks->shares, (struct share){0});
    stacks->first_shares.items[index] = (uint32_t)first_share + 1;
    return &stacks->shares.items[first_share];
}

/* Adds a part of a node's self cost. */
static void add_part(struct tree_stacks *stacks, struct position at, uint64_t spot,
                     const uint64_t *row)
{
    if (!at.is_merged)
        row_add(path_table_part(&stacks->paths, at.path, spot), row, stacks->paths.events);
    if (chain_of(spot))
        inlined_totals_note(&stacks->inlined, at.call, chain_of(spot), row, stacks->paths.events);
}

static void add_counts(struct tree_stacks *stacks, struct conversion *conversion,
                       const struct harvest *harvest)
{
    uint64_t row[EVENT_LIMIT + 1];
    for (size_t i = 0; i < harvest->counts.count; i++) {
        struct harvested_count count = harvest->counts.items[i];
        const struct harvested_node *node = &harvest->nodes.items[count.node];
        struct position at = stacks->positions.items[count.node];
        if (!at.path || node->is_hosted || !has_parts(conversion, node->function))
            continue;
        for (const struct share *share = shares_of(stacks, conversion, count.exit); share->spot;
             share++) {
            row[0] = count.count * (uint64_t)share->work.instructions;
            if (stacks->paths.events > 1)
                slots_add_work(&conversion->session->settings, &share->work, count.count,
                               memset(row, 0, harvest->columns * sizeof *row));
            add_part(stacks, at, share->spot, row);
        }
    }
}

static uint64_t spot_of_site(struct tree_stacks *stacks, struct conversion *conversion,
                             uint32_t site, uint32_t function)
{
    if (site >= stacks->site_spots.count)
        return 0;
    uint64_t *known = &stacks->site_spots.items[site];
    if (!*known && has_parts(conversion, function)) {
        unsigned instruction = conversion->session->shared->sites[site].instruction;
        uint32_t block = conversion_block_of_site(conversion, site);
        *known = 1 + spots_of(stacks, conversion, block, instruction + 1)[instruction];
    }
    return *known ? *known - 1 : 0;
}

static void add_bookings(struct tree_stacks *stacks, struct conversion *conversion,
                         const struct harvest *harvest)
{
    for (size_t i = 0; i < harvest->bookings.count; i++) {
        const struct harvested_booking *booking = &harvest->bookings.items[i];
        const struct harvested_node *node = &harvest->nodes.items[booking->node];
        if (!harvest->contexts.items[node->context].is_listed || node->is_hosted)
            continue;
        struct position at = stacks->positions.items[booking->node];
        uint64_t spot = spot_of_site(stacks, conversion, booking->site, node->function);
        if (!spot || !at.path)
            continue;
        uint64_t row[EVENT_LIMIT + 1] = {0};
        site_events_add_counters(
            &conversion->session->settings, conversion->session->shared->sites[booking->site].kind,
            harvest->booked.items + i * conversion->session->settings.site_counters, row);
        add_part(stacks, at, spot, row);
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
    uint64_t spot = node->parent && arc ? spot_of_arc(stacks, conversion, arc) : 0;
    if (chain_of(spot))
        at.call = inlined_totals_note(&stacks->inlined, at.call, chain_of(spot), inclusive,
                                      paths->events);
    at.host_arc = node->is_hosted && at.path ? arc : 0;
    if (!at.is_merged && !(node->is_hosted && at.path)) {
        at.is_merged = paths->floor > 0 && cheap_paths_has(&stacks->cheap, index);
        at.path = path_table_child(paths, at.path, at.is_merged ? PATH_MERGED : node->function,
                                   spot, at.is_merged ? 0 : arc);
        paths->all.items[at.path].entries += node->entries;
        row_add(path_table_self(paths, at.path), at.is_merged ? inclusive : self, paths->events);
    } else if (!at.is_merged) {
        row_add(path_table_self(paths, at.path), self, paths->events);
        if (spot && (spot & SPOT_KIND) != SPOT_SITE)
            row_add(path_table_part(paths, at.path, spot), self, paths->events);
    }
    stacks->positions.items[index] = at;
}

void tree_stacks_add(struct tree_stacks *stacks, struct conversion *conversion,
                     const struct harvest *harvest)
{
    const struct session *session = conversion->session;
    size_t events = session->settings.event_count;
    path_table_begin(&stacks->paths, events);
    VECTOR_LENGTHEN(&stacks->arc_spots, conversion->limit.arcs);
    VECTOR_LENGTHEN(&stacks->first_shares, conversion->limit.exits);
    VECTOR_LENGTHEN(&stacks->site_spots, conversion->limit.sites);
    stacks->positions.count = 0;
    VECTOR_LENGTHEN(&stacks->positions, harvest->nodes.count);
    if (stacks->paths.floor > 0)
        cheap_paths_find(&stacks->cheap, harvest);
    for (size_t i = 1; i < harvest->nodes.count; i++)
        add_node(stacks, conversion, harvest, i);
    add_counts(stacks, conversion, harvest);
    add_bookings(stacks, conversion, harvest);
    inlined_totals_settle(&stacks->inlined, conversion->profile, harvest->inclusive.items);
    path_table_prune(&stacks->paths, session->settings.stack_node_limit, false);
}

void tree_stacks_forget_exits(struct tree_stacks *stacks)
{
    VECTOR_FREE(&stacks->positions);
    cheap_paths_free(&stacks->cheap);
    VECTOR_FREE(&stacks->first_shares);
    VECTOR_FREE(&stacks->shares);
    VECTOR_FREE(&stacks->site_spots);
    VECTOR_FREE(&stacks->last_block.spots);
    stacks->last_block.block = 0;
}

struct writing {
    const struct tree_stacks *stacks;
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
    struct generated_spot at = writing->stacks->generated.items[spot & ~SPOT_KIND];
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
static void write_parts(struct writing *writing)
{
    struct conversion *conversion = writing->conversion;
    struct profile *profile = conversion->profile;
    const struct path_table *paths = &writing->stacks->paths;
    for (size_t i = 0; i < paths->parts.count; i++) {
        struct path_part part = paths->parts.items[i];
        const uint64_t *values = paths->part_values.items + i * paths->events;
        uint32_t node = writing->nodes[part.path], other = node_at(writing, part.path, part.spot);
        if (other != node)
            move_row((uint64_t *)profile_stack_values(profile, node),
                     (uint64_t *)profile_stack_values(profile, other), values, paths->events);
        else if (frame_of(part.spot) != PROFILE_NONE &&
                 conversion->session->settings.inlined_paths && row_has_any(values, paths->events))
            move_row(path_table_self(paths, part.path),
                     (uint64_t *)profile_add_split(
                         profile, (struct profile_split){node, frame_of(part.spot)}),
                     values, paths->events);
    }
    for (uint32_t i = 1; i < paths->all.count; i++) {
        uint32_t function = paths->all.items[i].function;
        if (conversion->session->shared->functions[function].object &&
            has_parts(conversion, function) &&
            row_has_any(path_table_self(paths, i), paths->events))
            memcpy(
                profile_add_split(profile, (struct profile_split){writing->nodes[i], PROFILE_NONE}),
                path_table_self(paths, i), paths->events * sizeof(uint64_t));
    }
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
    write_parts(&writing);
    if (conversion->profile->stacks_merged && conversion->session->settings.inlined_paths)
        inlined_totals_write(&stacks->inlined, conversion->profile);
    free(writing.nodes);
    map_free(&writing.passages);
    tree_stacks_free(stacks);
}

void tree_stacks_free(struct tree_stacks *stacks)
{
    tree_stacks_forget_exits(stacks);
    path_table_free(&stacks->paths);
    inlined_totals_free(&stacks->inlined);
    VECTOR_FREE(&stacks->generated);
    VECTOR_FREE(&stacks->arc_spots);
}
