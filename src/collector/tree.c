#include "collector/tree.h"

#include "collector/contexts.h"
#include "collector/functions.h"
#include "collector/path.h"

/* Of the nodes that are sought in the track's table. */
enum key_kind {
    KEY_ARC,    /* a root, or a node without a path */
    KEY_MEMBER, /* of a loop of tail calls */
    KEY_TURNED
};

static uint32_t *table_entry(struct track *track, enum key_kind kind, uint32_t parent,
                             uint32_t which, uint32_t context)
{
    return table_slot(&track->unlinked, (uint64_t)parent << 32 | which, context << 2 | kind);
}

struct recording_node *tree_chain_start(const struct track *track, struct recording_node *node)
{
    while (node->parent && node_arc(node)->kind == ARC_JUMP)
        node = nodes_parent(track, node);
    return node;
}

void tree_prepare_return(const struct track *track, struct recording_node *node)
{
    const struct recording_arc *call = node_arc(tree_chain_start(track, node));
    if (call->landing && !node->is_detached) {
        node->landing = call->landing;
        node->minus_return = -call->return_address;
    }
}

/* Whole words are put together here: a compiler sets bit fields by narrow stores, and the load that
 * copies the header would then wait for every store before them. */
static inline void describe(struct recording_node *header, const struct track *track,
                            const struct recording_node *parent, uint32_t arc, uint32_t context,
                            bool is_first, bool loops)
{
    const struct recording_arc *entry = &session->arcs[arc];
    /* So deep a path stands for millions of calls that never repeat. */
    if (parent && parent->depth == NODE_DEPTH_LIMIT)
        parent = nodes_parent(track, parent);
    /* Calls of a function that dumps after have no landing, but a jump would inherit one. */
    bool is_detached =
        entry->kind == ARC_JUMP &&
        ((parent && parent->is_detached) || contexts_acting_rules(context) & RULE_DUMP_AFTER);
    uint64_t depth = parent ? parent->depth + 1U : 1;
    header->place = (parent ? nodes_number(track, parent) : 0) | depth << 24 | (uint64_t)arc << 40;
    header->traits = context | (uint32_t)entry->size_class << 22 | (uint32_t)is_first << 27 |
                     (uint32_t)loops << 28 | (uint32_t)is_detached << 29 |
                     (uint32_t)(parent && parent->is_inverted) << 30;
    header->minus_return = NODE_NO_RETURN;
    header->landing = NULL;
}

static struct recording_node *find_or_add(struct track *track, uint32_t *number,
                                          struct recording_node *header)
{
    if (!*number)
        *number = nodes_number(track, nodes_add(track, header, node_arc(header)->callee));
    return nodes_newest(track, nodes_at(track, *number));
}

static struct recording_node *find_by_arc(struct track *track, const struct recording_node *parent,
                                          uint32_t arc, bool collecting, bool has_lock)
{
    path_reach(track, NULL);
    uint32_t context = contexts_enter(track, arc, collecting, has_lock);
    if (context == CONTEXT_NEEDS_LOCK)
        return NULL;
    struct recording_node header;
    describe(&header, track, parent, arc, context, true, false);
    return find_or_add(track, table_entry(track, KEY_ARC, header.parent, arc, context), &header);
}

struct recording_node *tree_root(struct track *track, uint32_t arc, bool collecting)
{
    return find_by_arc(track, NULL, arc, collecting, true);
}

/* Whether a jump from the end of the path closes a loop, or is known to start one. */
static bool starts_loop(const struct path *path, const struct recording_arc *arc)
{
    return path_find_function(path, arc->callee) >= path->steps[path->depth].chain_start ||
           (arc->is_indirect && function_notes[arc->callee].is_threaded);
}

static struct recording_node *find_on_path(struct track *track, struct recording_node *from,
                                           uint32_t arc, bool has_lock)
{
    const struct recording_arc *entry = &session->arcs[arc];
    const struct path *path = track->path;
    bool in_loop = entry->kind == ARC_JUMP && from->loops;
    if (in_loop && nodes_parent(track, from)->loops)
        from = nodes_parent(track, from);
    path_reach(track, from);
    uint32_t context = contexts_enter(track, arc, true, has_lock);
    if (context == CONTEXT_NEEDS_LOCK)
        return NULL;

    uint32_t earlier = path_find_arc(path, arc, from->context, context);
    if (entry->kind == ARC_CALL && earlier >= path->steps[path->depth].last_first) {
        struct recording_node *above = nodes_at(track, path->steps[earlier].node);
        if (!above->is_detached && above->is_inverted == from->is_inverted)
            return nodes_newest(track, above);
    }
    bool loops = in_loop || (entry->kind == ARC_JUMP && starts_loop(path, entry));
    struct recording_node header;
    describe(&header, track, from, arc, context, !earlier, loops);
    if (loops && entry->is_indirect)
        function_notes[entry->callee].is_threaded = true;
    if (!in_loop)
        return nodes_add(track, &header, entry->callee);
    return find_or_add(track, table_entry(track, KEY_MEMBER, header.parent, entry->callee, context),
                       &header);
}

struct recording_node *tree_follow(struct track *track, struct recording_node **from, uint32_t arc,
                                   bool has_lock)
{
    const struct recording_arc *entry = &session->arcs[arc];
    struct recording_node *caller = *from = nodes_fit(track, *from, node_class_of(entry->link));
    /* An arc's first context takes the lock. */
    if (has_lock)
        functions_note_run(arc);
    struct recording_node *callee;
    if (node_slots(caller)[entry->link].mark)
        callee = nodes_newest(track, node_linked(caller, entry->link));
    else if (caller->context && !settings.cachegrind)
        callee = find_on_path(track, caller, arc, has_lock);
    else
        callee =
            find_by_arc(track, entry->kind == ARC_JUMP ? tree_chain_start(track, caller) : NULL,
                        arc, true, has_lock);
    if (callee) {
        tree_prepare_return(track, callee);
        node_set_link(caller, entry->link, callee);
    }
    return callee;
}

struct recording_node *tree_turn_over(struct track *track, struct recording_node *node)
{
    struct recording_node header = *node;
    header.context =
        contexts_with_collecting(node->context, !session->contexts[node->context].collecting);
    header.is_inverted = !node->is_inverted;
    header.is_detached = true;
    header.minus_return = NODE_NO_RETURN;
    return find_or_add(
        track, table_entry(track, KEY_TURNED, node->parent, node->arc, header.context), &header);
}
