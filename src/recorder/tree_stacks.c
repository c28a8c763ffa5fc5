#include "recorder/tree_stacks.h"

#include "base/memory.h"
#include "profile/stack_limits.h"
#include "recorder/site_events.h"

#include <string.h>
#include <sys/param.h>

/* The work of an exit in one spot. Those of an exit end with one whose spot is 0. */
struct share {
    uint64_t spot;
    struct work work;
};

#define LENGTHEN(vector, length)                                                                   \
    while ((vector)->count < (length))                                                             \
    VECTOR_PUSH(vector, 0)

static const struct object_info *info_of(const struct conversion *conversion, uint32_t object)
{
    const struct code_map *code = conversion->code;
    return object && object < code->objects.count
               ? object_info(code->objects.items[object].file->object)
               : NULL;
}

/* Whether the cost of an object's code is kept for each spot. */
static bool has_parts(const struct conversion *conversion, uint32_t object)
{
    const struct object_info *info = info_of(conversion, object);
    return info ? info->has_debug_info && conversion->session->settings.inlined_paths
                : conversion->code->jit != NULL;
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
    return frame == PROFILE_NONE ? 0 : SPOT_INLINED | frame;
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
        *known = 1 + spot_of_call(stacks, conversion, arc.object, arc.address, arc.caller);
    }
    return *known - 1;
}

static void note_site_spots(struct tree_stacks *stacks, const struct conversion *conversion,
                            const struct recording_block *block, const uint64_t *spots,
                            size_t count)
{
    for (size_t i = 0; i < block->site_count; i++) {
        size_t site = block->first_site + i;
        if (site >= stacks->site_spots.count)
            return;
        uint8_t instruction = conversion->session->shared->sites[site].instruction;
        if (instruction < count)
            stacks->site_spots.items[site] = spots[instruction];
    }
}

static const struct share *shares_of(struct tree_stacks *stacks, struct conversion *conversion,
                                     uint32_t index)
{
    if (stacks->first_shares.items[index])
        return &stacks->shares.items[stacks->first_shares.items[index] - 1];
    const struct recording_session *shared = conversion->session->shared;
    size_t first_share = stacks->shares.count;
    struct recording_exit exit = shared->exits[index];
    struct recording_block block = shared->blocks[exit.block % RECORDING_BLOCK_LIMIT];
    uint64_t spots[UINT8_MAX + 1], address = block.address;
    for (unsigned i = 0; i < exit.instructions; i++) {
        spots[i] = i && !block.object
                       ? spots[0]
                       : spot_at(stacks, conversion, block.object, address, block.time);
        address += shared->lengths[(block.first_length + i) % RECORDING_LENGTH_LIMIT];
    }
    for (unsigned first = 0, end = 0; first < exit.instructions; first = end) {
        while (end < exit.instructions && spots[end] == spots[first])
            end++;
        if (spots[first])
            VECTOR_PUSH(
                &stacks->shares,
                (struct share){spots[first], slots_work(conversion->session, &exit, first, end)});
    }
    VECTOR_PUSH(&stacks->shares, (struct share){0});
    note_site_spots(stacks, conversion, &block, spots, exit.instructions);
    stacks->first_shares.items[index] = (uint32_t)first_share + 1;
    return &stacks->shares.items[first_share];
}

static void add_row(uint64_t *sums, const uint64_t *row, size_t events)
{
    for (size_t event = 0; event < events; event++)
        sums[event] += row[event];
}

static void add_parts(struct tree_stacks *stacks, struct conversion *conversion,
                      const struct harvest *harvest, size_t node, uint32_t path)
{
    const struct recording_settings *settings = &conversion->session->settings;
    uint64_t row[EVENT_LIMIT + 1];
    for (uint32_t i = harvest->nodes.items[node].first_count; i < harvest_counts_end(harvest, node);
         i++) {
        struct harvested_count count = harvest->counts.items[i];
        for (const struct share *share = shares_of(stacks, conversion, count.exit); share->spot;
             share++) {
            uint64_t *part = path_table_part(&stacks->paths, path, share->spot);
            if (!settings->site_counters) {
                *part += count.count * share->work.instructions;
                continue;
            }
            memset(row, 0, harvest->columns * sizeof *row);
            slots_add_work(settings, &share->work, count.count, row);
            add_row(part, row, settings->event_count);
        }
    }
}

static struct position place_node(struct tree_stacks *stacks, struct conversion *conversion,
                                  const struct harvested_node *node, struct position above,
                                  bool is_cheap)
{
    uint32_t arc = above.host_arc ? above.host_arc : node->is_member ? 0 : node->arc;
    uint64_t spot = node->parent && arc ? spot_of_arc(stacks, conversion, arc) : 0;
    if (node->is_hosted && above.path)
        return (struct position){spot, above.path, arc, false};
    uint32_t path =
        path_table_child(&stacks->paths, above.path, is_cheap ? PATH_MERGED : node->function, spot,
                         is_cheap ? 0 : arc);
    stacks->paths.all.items[path].entries += node->entries;
    return (struct position){.path = path, .is_merged = is_cheap};
}

static void add_bookings(struct tree_stacks *stacks, const struct conversion *conversion,
                         const struct harvest *harvest, const struct position *positions)
{
    const struct recording_settings *settings = &conversion->session->settings;
    for (size_t i = 0; i < harvest->bookings.count; i++) {
        const struct harvested_booking *booking = &harvest->bookings.items[i];
        uint64_t spot =
            booking->site < stacks->site_spots.count ? stacks->site_spots.items[booking->site] : 0;
        if (!spot || harvest->nodes.items[booking->node].is_hosted ||
            !positions[booking->node].path || positions[booking->node].is_merged)
            continue;
        uint64_t row[EVENT_LIMIT + 1] = {0};
        site_events_add_counters(settings, conversion->session->shared->sites[booking->site].kind,
                                 booking->counters, row);
        add_row(path_table_part(&stacks->paths, positions[booking->node].path, spot), row,
                settings->event_count);
    }
}

static bool has_any(const uint64_t *row, size_t events)
{
    uint64_t any = 0;
    for (size_t event = 0; event < events; event++)
        any |= row[event];
    return any;
}

void tree_stacks_add(struct tree_stacks *stacks, struct conversion *conversion,
                     const struct harvest *harvest)
{
    const struct session *session = conversion->session;
    size_t events = session->settings.event_count;
    path_table_begin(&stacks->paths, events);
    LENGTHEN(&stacks->arc_spots, conversion->limit.arcs);
    LENGTHEN(&stacks->first_shares, conversion->limit.exits);
    LENGTHEN(&stacks->site_spots, conversion->limit.sites);
    VECTOR_RESERVE(&stacks->positions, harvest->nodes.count);
    struct position *positions =
        memset(stacks->positions.items, 0, harvest->nodes.count * sizeof *positions);
    if (stacks->paths.floor > 0)
        cheap_paths_find(&stacks->cheap, harvest);
    for (size_t i = 1; i < harvest->nodes.count; i++) {
        const struct harvested_node *node = &harvest->nodes.items[i];
        const uint64_t *self = harvest->self.items + i * harvest->columns;
        if (positions[node->parent].is_merged) {
            positions[i].is_merged = true;
            continue;
        }
        /* A node that has outgrown itself at once has only its calls. */
        if (!has_any(harvest->inclusive.items + i * harvest->columns, events) &&
            !(node->entries && positions[node->parent].path &&
              shared_flag(&session->shared->contexts[node->context].collecting)))
            continue;
        struct position at = positions[i] =
            place_node(stacks, conversion, node, positions[node->parent],
                       stacks->paths.floor > 0 && cheap_paths_has(&stacks->cheap, i));
        add_row(path_table_self(&stacks->paths, at.path),
                at.is_merged ? harvest->inclusive.items + i * harvest->columns : self, events);
        if (at.is_merged)
            continue;
        if (node->is_hosted && at.host_spot && (at.host_spot & SPOT_KIND) != SPOT_SITE)
            add_row(path_table_part(&stacks->paths, at.path, at.host_spot), self, events);
        else if (!node->is_hosted &&
                 has_parts(conversion, session->shared->functions[node->function].object))
            add_parts(stacks, conversion, harvest, i, at.path);
    }
    add_bookings(stacks, conversion, harvest, positions);
    path_table_prune(&stacks->paths, session->settings.stack_node_limit, false);
}

void tree_stacks_forget_exits(struct tree_stacks *stacks)
{
    VECTOR_FREE(&stacks->positions);
    cheap_paths_free(&stacks->cheap);
    VECTOR_FREE(&stacks->first_shares);
    VECTOR_FREE(&stacks->shares);
    VECTOR_FREE(&stacks->site_spots);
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
                 conversion->session->settings.inlined_paths && has_any(values, paths->events))
            move_row(path_table_self(paths, part.path),
                     (uint64_t *)profile_add_split(
                         profile, (struct profile_split){node, frame_of(part.spot)}),
                     values, paths->events);
    }
    for (uint32_t i = 1; i < paths->all.count; i++) {
        uint32_t object =
            conversion->session->shared->functions[paths->all.items[i].function].object;
        if (object && has_parts(conversion, object) &&
            has_any(path_table_self(paths, i), paths->events))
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
    free(writing.nodes);
    map_free(&writing.passages);
    tree_stacks_free(stacks);
}

void tree_stacks_free(struct tree_stacks *stacks)
{
    tree_stacks_forget_exits(stacks);
    path_table_free(&stacks->paths);
    VECTOR_FREE(&stacks->generated);
    VECTOR_FREE(&stacks->arc_spots);
}
