#include "collector/call_tree.h"

#include "collector/contexts.h"
#include "collector/pages.h"

enum {
    FIRST_BUCKET_BITS = 12,
    DEEPEST_IN_RESERVE = 40,
    /* Of the node limit. Random recursion would spend all of it on either kind of detail. */
    INLINE_ALLOWANCE_DIVISOR = 16,
    CALLER_ALLOWANCE_DIVISOR = 64
};

static struct recording_edge *edge_at(const struct track *track, uint32_t index)
{
    return call_tree_edge(track, index, settings.event_count);
}

static size_t bucket_count(const struct track *track)
{
    return (size_t)1 << (32 - track->bucket_shift);
}

void call_tree_init(struct track *track)
{
    if (!settings.stacks)
        return;
    track->bucket_shift = 32 - FIRST_BUCKET_BITS;
    track->buckets = pages_allocate(bucket_count(track) * sizeof *track->buckets);
    track->area->edge_count = 1;
}

/* A bucket holds a hash above an edge's index, so only the wanted edge is ever read. */
static uint32_t hash_of(uint32_t node, uint32_t arc)
{
    return (uint32_t)(((uint64_t)arc << 32 | node) * 0x9e3779b97f4a7c15U >> 32);
}

static uint64_t *find_bucket(const struct track *track, uint32_t hash, uint32_t node, uint32_t arc)
{
    size_t mask = bucket_count(track) - 1;
    for (size_t i = hash >> track->bucket_shift;; i = (i + 1) & mask) {
        uint64_t *bucket = &track->buckets[i];
        const struct recording_edge *edge = edge_at(track, (uint32_t)*bucket);
        if (!*bucket || (*bucket >> 32 == hash && edge->parent == node && edge->arc == arc))
            return bucket;
    }
}

static void grow_buckets(struct track *track)
{
    uint64_t *old = track->buckets;
    size_t old_count = bucket_count(track);
    track->bucket_shift--;
    track->buckets = pages_allocate_dense(bucket_count(track) * sizeof *track->buckets);
    for (size_t i = 0; i < old_count; i++) {
        size_t place = old[i] >> 32 >> track->bucket_shift;
        while (old[i] && track->buckets[place])
            place = (place + 1) & (bucket_count(track) - 1);
        track->buckets[place] |= old[i];
    }
    pages_free(old, old_count * sizeof *old);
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

/* Past the limit, a reserve goes to ever shallower calls. Otherwise one phase of deep recursion
 * could leave all later phases of a program without a node. */
static bool has_room(const struct track *track, uint64_t depth)
{
    uint64_t count = track->area->edge_count;
    uint64_t reserve = settings.stack_node_limit / RECORDING_STACK_RESERVE_DIVISOR;
    uint64_t end = settings.stack_node_limit + reserve;
    return count <= settings.stack_node_limit ||
           (count < end && depth * reserve <= DEEPEST_IN_RESERVE * (end - count));
}

/* Returns 0 if the edge is new and may not be added. */
static uint32_t find_or_add(struct track *track, uint32_t node, uint32_t arc, uint64_t depth)
{
    uint32_t hash = hash_of(node, arc);
    uint64_t *bucket = find_bucket(track, hash, node, arc);
    uint32_t index = track->area->edge_count;
    if (*bucket || (arc != ARC_MERGED && !has_room(track, depth)))
        return (uint32_t)*bucket;
    uint32_t ancestor = arc == ARC_MERGED ? 0 : fold_target(track, node, arc);
    struct recording_edge *edge = edge_at(track, index);
    edge->parent = node;
    edge->arc = arc;
    edge->child = ancestor ? ancestor : index;
    *bucket = (uint64_t)hash << 32 | index;
    if (++track->area->edge_count > bucket_count(track) / 8 * 5)
        grow_buckets(track);
    return index;
}

uint32_t call_tree_step(struct track *track, uint32_t node, uint32_t arc, uint64_t depth)
{
    if (edge_at(track, node)->arc == ARC_MERGED)
        return 0;
    uint32_t index = find_or_add(track, node, arc, depth);
    return index ? index : find_or_add(track, node, ARC_MERGED, depth);
}
