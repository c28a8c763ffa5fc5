#include "collector/call_tree.h"

#include "collector/pages.h"

enum {
    FIRST_BUCKET_BITS = 12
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

static void link_edge(struct track *track, uint32_t index)
{
    struct recording_edge *edge = edge_at(track, index);
    uint32_t *bucket =
        &track->buckets[call_tree_hash(edge->parent, edge->arc) >> track->bucket_shift];
    edge->next = *bucket;
    *bucket = index;
}

static void grow_buckets(struct track *track)
{
    pages_free(track->buckets, bucket_count(track) * sizeof *track->buckets);
    track->bucket_shift -= 2;
    track->buckets = pages_allocate_dense(bucket_count(track) * sizeof *track->buckets);
    for (uint32_t index = 1; index < track->area->edge_count; index++)
        link_edge(track, index);
}

static uint32_t append_edge(struct track *track, uint32_t parent, uint32_t arc, uint32_t ancestor)
{
    uint32_t index = track->area->edge_count;
    if (index >= bucket_count(track) / 2)
        grow_buckets(track);
    struct recording_edge *edge = edge_at(track, index);
    edge->parent = parent;
    edge->arc = arc;
    edge->child = ancestor ? ancestor : index;
    link_edge(track, index);
    track->area->edge_count++;
    return index;
}

static const struct recording_context *callee_of(uint32_t arc)
{
    return &session->contexts[session->arcs[arc].callee];
}

static bool is_repeat(const struct recording_context *callee)
{
    return callee->level > 1 || callee->nested;
}

/* The nearest node of the callee's function with the same set of functions on its path, or 0. */
static uint32_t fold_target(const struct track *track, uint32_t node, uint32_t arc)
{
    const struct recording_context *callee = callee_of(arc);
    const struct recording_context *reached = callee;
    for (; node && is_repeat(reached); node = edge_at(track, node)->parent) {
        reached = callee_of(edge_at(track, node)->arc);
        if (reached->function == callee->function)
            return node;
    }
    return 0;
}

uint32_t call_tree_add(struct track *track, uint32_t node, uint32_t arc)
{
    if (edge_at(track, node)->arc == ARC_MERGED)
        return 0;
    if (track->area->edge_count <= settings.stack_node_limit)
        return append_edge(track, node, arc, fold_target(track, node, arc));
    uint32_t merged = call_tree_find(track, node, ARC_MERGED, settings.event_count);
    return merged ? merged : append_edge(track, node, ARC_MERGED, 0);
}
