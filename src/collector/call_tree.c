#include "collector/call_tree.h"

#include "collector/contexts.h"

enum {
    DEEPEST_IN_RESERVE = 40,
    LEAST_COSTLY_IN_RESERVE = 2048, /* instructions */
    /* Of the node limit. Random recursion would spend all of it on either kind of detail. */
    INLINE_ALLOWANCE_DIVISOR = 16,
    CALLER_ALLOWANCE_DIVISOR = 64
};

static struct recording_edge *edge_at(const struct track *track, uint32_t index)
{
    return call_tree_edge(track, index, settings.event_count);
}

void call_tree_init(struct track *track)
{
    track->link = call_tree_top(track);
    track->area->edge_count = settings.stacks;
}

static uint32_t function_of(const struct track *track, uint32_t node)
{
    return session->contexts[session->arcs[edge_at(track, node)->arc].callee].function;
}

/* Whether a call from this node to a repeat adds inlined functions to the path. */
static bool adds_inlined(const struct track *track, uint32_t node, uint32_t arc)
{
    uint32_t inlined = contexts_inlined_caller(arc);
    for (; inlined && node; node = edge_at(track, node)->parent)
        if (contexts_inlined_caller(edge_at(track, node)->arc) == inlined)
            return false;
    return inlined;
}

static bool has_same_caller(const struct track *track, uint32_t node, uint32_t caller, uint32_t arc)
{
    const struct recording_edge *edge = edge_at(track, node);
    return function_of(track, edge->parent) == function_of(track, caller) &&
           contexts_inlined_caller(edge->arc) == contexts_inlined_caller(arc);
}

/* The nearest nodes of the callee's function, each agreeing with the call in more; or 0. */
struct ancestors {
    uint32_t same_real_functions, same_functions, same_caller;
};

static struct ancestors find_ancestors(const struct track *track, uint32_t caller, uint32_t arc)
{
    struct ancestors found = {0};
    uint32_t function = session->contexts[session->arcs[arc].callee].function;
    bool has_more_inlined = false;
    for (uint32_t node = caller, out = arc; node && contexts_is_repeat(session->arcs[out].callee);
         out = edge_at(track, node)->arc, node = edge_at(track, node)->parent) {
        has_more_inlined = has_more_inlined || adds_inlined(track, node, out);
        if (function_of(track, node) != function)
            continue;
        found.same_real_functions = found.same_real_functions ? found.same_real_functions : node;
        if (has_more_inlined)
            break;
        found.same_functions = found.same_real_functions;
        if (has_same_caller(track, node, caller, arc)) {
            found.same_caller = node;
            break;
        }
    }
    return found;
}

static bool spend(uint32_t *spent, uint32_t divisor)
{
    bool may = *spent <= settings.stack_node_limit / divisor;
    *spent += may;
    return may;
}

/* The ancestor to which a call folds back, or 0 if it gets a node. */
static uint32_t fold_target(struct track *track, uint32_t caller, uint32_t arc)
{
    struct ancestors found = find_ancestors(track, caller, arc);
    if (found.same_caller || !found.same_real_functions)
        return found.same_caller;
    if (found.same_functions)
        return spend(&track->nodes_for_callers, CALLER_ALLOWANCE_DIVISOR) ? 0
                                                                          : found.same_functions;
    if (spend(&track->nodes_for_inlines, INLINE_ALLOWANCE_DIVISOR))
        return 0;
    track->area->inlines_folded = true;
    return found.same_real_functions;
}

/* Past the limit, a reserve goes to ever shallower calls, and to nodes whose merged calls have cost
 * ever more. Otherwise one phase of deep recursion could leave all later phases without a node. */
static bool has_room(const struct track *track, uint32_t node, uint64_t depth)
{
    uint64_t count = track->area->edge_count;
    uint64_t reserve = settings.stack_node_limit / RECORDING_STACK_RESERVE_DIVISOR;
    uint64_t end = settings.stack_node_limit + reserve;
    if (count <= settings.stack_node_limit || count >= end)
        return count <= settings.stack_node_limit;
    uint64_t left = end - count;
    if (depth * reserve <= DEEPEST_IN_RESERVE * left)
        return true;
    uint32_t merged = edge_index_find(&track->edge_index, track->edge_words[node], ARC_MERGED);
    return merged && edge_at(track, merged)->inclusive[0] >=
                         LEAST_COSTLY_IN_RESERVE * reserve * reserve / (left * left);
}

/* Returns 0 if the edge is new and may not be added. */
static uint32_t find_or_add(struct track *track, uint32_t node, uint32_t arc, uint64_t depth)
{
    uint32_t *handle = &track->edge_words[node];
    uint32_t index = edge_index_find(&track->edge_index, *handle, arc);
    if (index || (arc != ARC_MERGED && !has_room(track, node, depth)))
        return index;
    uint32_t ancestor = arc == ARC_MERGED ? 0 : fold_target(track, node, arc);
    index = track->area->edge_count;
    *edge_at(track, index) =
        (struct recording_edge){.parent = node, .folds = ancestor != 0, .arc = arc};
    track->edge_words[index] = ancestor;
    track->area->edge_count++;
    edge_index_add(&track->edge_index, handle, arc, index);
    return index;
}

uint32_t call_tree_step(struct track *track, uint32_t *link, uint32_t arc, uint64_t depth)
{
    unsigned events = settings.event_count;
    uint32_t node =
        events == 1 ? call_tree_node(track, link, 1) : call_tree_node(track, link, events);
    if (edge_at(track, node)->arc == ARC_MERGED) {
        track->merged_link = link;
        return 0;
    }
    uint32_t index = find_or_add(track, node, arc, depth);
    return *link = index ? index : find_or_add(track, node, ARC_MERGED, depth);
}
