#include "collector/memory/origins.h"

#include "collector/pages.h"

enum {
    /* From here on a new path starts at its last call. */
    CROWDED_ORIGINS = RECORDING_ORIGIN_LIMIT / 4 * 3
};

static struct table interned;

void origins_forget_nodes(struct track *track)
{
    size_t bytes = (settings.full_units + RECORDING_SPARE_UNITS) * sizeof *track->origin_notes;
    if (track->origin_notes)
        pages_zero(track->origin_notes, bytes);
    else if (recording_follows_heap(&settings))
        track->origin_notes = pages_allocate(bytes);
}

void origins_start_afresh(void)
{
    table_clear(&interned);
}

void origins_study(struct track *track, const struct recording_node *node)
{
    struct origin_note *note = &track->origin_notes[nodes_number(track, node)];
    note->is_known = true;
    while ((node = nodes_parent(track, node))) {
        uint8_t action = origins_allocator(node_function(node))->action;
        if (action == ALLOCATOR_REVEALS)
            return;
        note->is_nested |= action && action < ALLOCATOR_OWN_RETURNS;
        note->is_in_own |= action >= ALLOCATOR_OWN_RETURNS;
        const struct origin_note *above = &track->origin_notes[nodes_number(track, node)];
        if (above->is_known) {
            note->is_nested |= above->is_nested;
            note->is_in_own |= above->is_in_own;
            return;
        }
    }
}

static uint32_t intern(const struct track *track, struct recording_origin origin)
{
    struct recording_memory *memory = shared_memory();
    origin.thread = settings.separate_threads ? track->area->thread : 0;
    uint64_t above = origin.parent ? origin.parent : RECORDING_ORIGIN_LIMIT + origin.thread;
    uint32_t *index = table_slot(&interned, above << 32 | origin.arc, origin.context);
    if (!*index) {
        *index = 1 + session_claim(&memory->origin_count, RECORDING_ORIGIN_LIMIT - 1,
                                   "call paths that allocate");
        memory->origins[*index] = origin;
    }
    return *index;
}

/* An allocator's own note is for its call, so its path is not remembered. */
static struct origin_note *path_note(const struct track *track, const struct recording_node *node)
{
    return origins_allocator(node_function(node))->action
               ? NULL
               : &track->origin_notes[nodes_number(track, node)];
}

static uint32_t origin_of_path(const struct track *track, const struct recording_node *node)
{
    static uint32_t unknown[NODE_DEPTH_LIMIT + 1];
    uint32_t count = 0, origin = 0;
    bool is_crowded = shared_memory()->origin_count > CROWDED_ORIGINS;
    for (; node && !(is_crowded && count); node = nodes_parent(track, node)) {
        if (path_note(track, node) && (origin = path_note(track, node)->origin))
            break;
        unknown[count++] = nodes_number(track, node);
    }
    while (count) {
        node = nodes_at(track, unknown[--count]);
        origin = intern(track, (struct recording_origin){.parent = origin,
                                                         .arc = node->arc,
                                                         .context = node->context,
                                                         .is_first = node->is_first,
                                                         .is_member = node->is_member});
        if (path_note(track, node))
            path_note(track, node)->origin = origin;
    }
    return origin;
}

uint32_t origins_of_call(struct track *track, const struct recording_node *caller, uint32_t arc)
{
    return intern(track, (struct recording_origin){
                             .parent = origin_of_path(track, caller),
                             .arc = arc,
                             .is_counted = session->contexts[caller->context].collecting});
}
