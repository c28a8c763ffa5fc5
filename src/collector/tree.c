#include "collector/tree.h"

#include "collector/contexts.h"
#include "collector/functions.h"
#include "collector/path.h"

enum {
    LONG_CHAIN_STEPS = 8,
    DEEPEST_LOOP_STEPS = 256,
    /* Long chains are costly if they make more nodes than this, and one in so many of all. */
    HARMLESS_CHAINED_NODES = 8192,
    COSTLY_SHARE = 4
};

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

bool tree_may_be_open(const struct track *track, struct recording_node *node)
{
    while (!node->is_first && node->parent)
        node = nodes_parent(track, node);
    struct recording_node *open = track->node;
    while (open->depth > node->depth && open->parent)
        open = nodes_parent(track, open);
    return nodes_newest(track, open) == nodes_newest(track, node);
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
                            bool is_first, bool is_member)
{
    const struct recording_arc *entry = &session->arcs[arc];
    /* So deep a path stands for millions of calls that never repeat. */
    if (parent && parent->depth == NODE_DEPTH_LIMIT)
        parent = nodes_parent(track, parent);
    /* Calls of a function that dumps after have no landing, but a jump would inherit one. */
    bool is_detached =
        entry->kind == ARC_JUMP &&
        ((parent && parent->is_detached) || contexts_outermost_rules(context) & RULE_DUMP_AFTER);
    bool in_coroutine = entry->kind == ARC_COROUTINE || (parent && parent->in_coroutine);
    uint64_t depth = parent ? parent->depth + 1U : 1;
    header->place = (parent ? nodes_number(track, parent) : 0) | depth << 24 | (uint64_t)arc << 40;
    header->traits = context | (uint32_t)entry->size_class << 22 | (uint32_t)is_first << 27 |
                     (uint32_t)is_member << 28 | (uint32_t)is_detached << 29 |
                     (uint32_t)(parent && parent->is_inverted) << 30 | (uint32_t)in_coroutine << 31;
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

static struct recording_node *step_node(const struct track *track, uint32_t step)
{
    return nodes_at(track, track->path->steps[step].node);
}

static struct recording_node *find_member(struct track *track, uint32_t head, uint32_t arc,
                                          uint32_t context, bool is_first)
{
    struct recording_node header;
    describe(&header, track, step_node(track, head), arc, context, is_first, true);
    uint32_t function = session->arcs[arc].callee;
    return find_or_add(track, table_entry(track, KEY_MEMBER, header.parent, function, context),
                       &header);
}

/* The outermost step in the path's last chain of tail calls that a jump to the function comes back
 * to, or to whose wide loop. Or 0. It is never above a call that a rule needs to stay open. */
static uint32_t find_loop_start(const struct path *path, uint32_t function)
{
    uint32_t loop = function_notes[function].wide_loop, start = 0;
    uint32_t chain_start = path->steps[path->depth].chain_start;
    uint32_t open = path_find_function(path, function);
    if ((!loop && open < chain_start) || (!open && functions_rules(function) & OUTERMOST_RULES))
        return 0;
    for (uint32_t step = path->depth; step >= chain_start; step--) {
        uint32_t other = path->steps[step].function;
        if (other == function || (loop && function_notes[other].wide_loop == loop))
            start = step;
        if (contexts_outermost_rules(path->steps[step].context))
            break;
    }
    return start;
}

static bool is_in_long_chain(const struct path *path)
{
    return path->depth - path->steps[path->depth].chain_start >= LONG_CHAIN_STEPS;
}

/* For a jump that comes back to this step. */
static bool outgrows_nesting(struct track *track, uint32_t head)
{
    if (!is_in_long_chain(track->path))
        return false;
    uint64_t all_nodes = track->nodes_made + track->arena->node_count;
    bool is_costly = track->chained_nodes >= HARMLESS_CHAINED_NODES &&
                     track->chained_nodes > all_nodes / COSTLY_SHARE;
    if (!is_costly && track->path->depth - head < DEEPEST_LOOP_STEPS)
        return false;
    track->chained_nodes = 0;
    return true;
}

/* A step hung beneath a member since it might have been a way out of the loop. It is not. */
static void admit(struct track *track, uint32_t head, uint32_t step)
{
    const struct recording_node *node = step_node(track, step);
    uint32_t link = node_arc(node)->link;
    struct recording_node *member =
        find_member(track, head, node->arc, node->context, node->is_first);
    tree_prepare_return(track, member);
    node_set_link(nodes_fit(track, step_node(track, step - 1), node_class_of(link)), link, member);
}

/* The steps from `head` on have turned out to lie in one wide loop. */
static void widen_loop(struct track *track, uint32_t head)
{
    const struct path *path = track->path;
    uint32_t known = function_notes[path->steps[head].function].wide_loop;
    uint32_t loop = known ? known : path->steps[head].function;
    for (uint32_t step = head; step <= path->depth; step++) {
        function_notes[path->steps[step].function].wide_loop = loop;
        if (step > head && step_node(track, step - 1)->is_member &&
            !step_node(track, step)->is_member &&
            node_arc(step_node(track, step))->caller == path->steps[step - 1].function)
            admit(track, head, step);
    }
}

/* For an arc that is on the path already, as step `earlier`. */
static struct recording_node *find_repeat(struct track *track, struct recording_node *header,
                                          uint32_t earlier)
{
    const struct path_step *end = &track->path->steps[track->path->depth];
    /* A jump's node returns for the call that began its chain. */
    bool needs_chain = node_arc(header)->kind == ARC_JUMP && end->chain_start > end->last_first;
    uint32_t anchor = needs_chain ? end->chain_start : end->last_first;
    struct recording_node *above = step_node(track, earlier);
    if (earlier >= anchor && above->is_detached == header->is_detached &&
        above->is_inverted == header->is_inverted)
        return nodes_newest(track, above);
    return nodes_add(track, header, node_arc(header)->callee);
}

static struct recording_node *find_on_path(struct track *track, struct recording_node *from,
                                           uint32_t arc, bool has_lock)
{
    const struct recording_arc *entry = &session->arcs[arc];
    const struct path *path = track->path;
    path_reach(track, from);
    uint32_t head = entry->kind == ARC_JUMP ? find_loop_start(path, entry->callee) : 0;
    bool is_wide =
        head && (function_notes[entry->callee].wide_loop || outgrows_nesting(track, head));
    if (is_wide) {
        widen_loop(track, head);
        path_reach(track, from = step_node(track, head));
    }
    uint32_t context = contexts_enter(track, arc, true, has_lock);
    if (context == CONTEXT_NEEDS_LOCK)
        return NULL;
    uint32_t earlier = path_find_arc(path, arc, from->context, context);
    if (is_wide)
        return find_member(track, head, arc, context, !earlier);
    if (entry->kind == ARC_JUMP && is_in_long_chain(path))
        track->chained_nodes++;
    struct recording_node header;
    describe(&header, track, from, arc, context, !earlier, false);
    return earlier ? find_repeat(track, &header, earlier)
                   : nodes_add(track, &header, entry->callee);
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
