/* A call tree from arcs alone. Cost is treated as a flow through the frames:
 *  1. order the frames, following the costliest links first, and drop the links that lead back;
 *  2. from the leaves up, share what each frame needs among the links into it;
 *  3. from the roots down, share what reaches each node among its frame's own cost and links.
 * Only real arcs appear, and every function keeps exactly its self cost. */
#include "analysis/call_tree.h"
#include "analysis/values.h"
#include "base/graph.h"

/* Sharing in proportion multiplies paths. Past the first limit a small node takes its cost from as
 * few links as it can; past the second, what is left of a function becomes a root. */
#define PROPORTIONAL_NODE_LIMIT 100000U
#define NODE_LIMIT 4000000U
#define SMALL_SHARE 0.001

struct link {
    uint32_t from, to;
    uint32_t edge; /* PROFILE_NONE on the way into an inlined frame */
    cost_value weight;
};

struct estimate {
    const struct analysis *analysis;
    struct call_tree *tree;
    size_t events;
    VECTOR(struct link) links;
    struct buckets outgoing, incoming;
    uint32_t *order, *rank; /* frames, callees first; and each frame's place in that order */
    cost_value *flows;      /* for each link */
    uint32_t *first_node;   /* for each frame; further nodes follow in `next_node` */
    VECTOR(uint32_t) next_node;
};

static int compare_links(const void *left, const void *right)
{
    const struct link *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(hash_pair(a->from, a->to), hash_pair(b->from, b->to));
}

static void list_links(struct estimate *estimate)
{
    const struct analysis *analysis = estimate->analysis;
    for (uint32_t i = 0; i < analysis->edges.count; i++) {
        struct analysis_edge edge = analysis->edges.items[i];
        if (edge.from != edge.to)
            VECTOR_PUSH(&estimate->links,
                        (struct link){edge.from, edge.to, i,
                                      analysis->edge_values.items[i * estimate->events]});
    }
    for (uint32_t i = 0; i < analysis->frames.count; i++)
        if (analysis->frames.items[i].parent != PROFILE_NONE)
            VECTOR_PUSH(&estimate->links, (struct link){analysis->frames.items[i].parent, i,
                                                        PROFILE_NONE, INT64_MAX});
    size_t count = estimate->links.count;
    if (count > 0)
        qsort(estimate->links.items, count, sizeof(struct link), compare_links);
    uint32_t *keys = indices_allocate(count);
    for (size_t i = 0; i < count; i++)
        keys[i] = estimate->links.items[i].from;
    estimate->outgoing = buckets_build(keys, count, analysis->frames.count);
    for (size_t i = 0; i < count; i++)
        keys[i] = estimate->links.items[i].to;
    estimate->incoming = buckets_build(keys, count, analysis->frames.count);
    free(keys);
}

static void order_frames(struct estimate *estimate)
{
    size_t count = estimate->analysis->frames.count;
    uint32_t *next_link = indices_allocate(count); /* PROFILE_NONE until visited */
    uint32_t *path = indices_allocate(count);
    uint32_t ordered = 0;
    /* Frames that nothing calls start first; the second round finds cycles without a root. */
    for (size_t i = 0; i < 2 * count; i++) {
        uint32_t start = (uint32_t)(i % count);
        bool is_called = estimate->incoming.first[start + 1] > estimate->incoming.first[start];
        if (next_link[start] != PROFILE_NONE || (i < count && is_called))
            continue;
        size_t depth = 0;
        for (path[depth++] = start; depth > 0;) {
            uint32_t at = path[depth - 1];
            if (next_link[at] == PROFILE_NONE)
                next_link[at] = estimate->outgoing.first[at];
            if (next_link[at] == estimate->outgoing.first[at + 1]) {
                estimate->rank[at] = ordered;
                estimate->order[ordered++] = at;
                depth--;
                continue;
            }
            uint32_t to = estimate->links.items[estimate->outgoing.items[next_link[at]++]].to;
            if (next_link[to] == PROFILE_NONE)
                path[depth++] = to;
        }
    }
    free(path);
    free(next_link);
}

static uint32_t cycle_of(const struct analysis *analysis, uint32_t frame)
{
    const struct analysis_frame *frames = analysis->frames.items;
    return analysis->functions.items[frames[frames[frame].root].function].cycle;
}

/* The recorded cost of a forward link of the given kind, else 0. */
static cost_value claim_of(const struct estimate *estimate, uint32_t index, size_t event,
                           bool within_cycle)
{
    struct link link = estimate->links.items[index];
    uint32_t cycle = cycle_of(estimate->analysis, link.to);
    if (estimate->rank[link.from] < estimate->rank[link.to] ||
        within_cycle != (cycle && cycle == cycle_of(estimate->analysis, link.from)))
        return 0;
    cost_value value = estimate->analysis->edge_values.items[link.edge * estimate->events + event];
    return value > 0 ? value : 0;
}

/* Returns what is left of `need`. With `stretch`, links may take more than was recorded. */
static cost_value draw(struct estimate *estimate, uint32_t frame, size_t event, cost_value need,
                       bool within_cycle, bool stretch)
{
    const uint32_t *first = estimate->incoming.items + estimate->incoming.first[frame];
    const uint32_t *end = estimate->incoming.items + estimate->incoming.first[frame + 1];
    struct sharing sharing = {need, 0};
    for (const uint32_t *link = first; link < end; link++)
        sharing.claims = value_sum(sharing.claims, claim_of(estimate, *link, event, within_cycle));
    cost_value scale =
        stretch && sharing.claims > 0 && need < INT64_MAX / 2 ? need / sharing.claims + 1 : 1;
    sharing.claims *= scale;
    for (const uint32_t *link = first; link < end; link++)
        estimate->flows[*link * estimate->events + event] +=
            sharing_take(&sharing, scale * claim_of(estimate, *link, event, within_cycle));
    return sharing.amount;
}

/* Negative self cost cannot flow; it ends up at a root. */
static cost_value need_of(const struct estimate *estimate, uint32_t frame, size_t event)
{
    cost_value need = estimate->analysis->frame_values.items[frame * estimate->events + event];
    if (need < 0)
        need = 0;
    for (uint32_t i = estimate->outgoing.first[frame]; i < estimate->outgoing.first[frame + 1]; i++)
        need += estimate->flows[estimate->outgoing.items[i] * estimate->events + event];
    return need;
}

static void find_flows(struct estimate *estimate, uint32_t frame, size_t event)
{
    cost_value need = need_of(estimate, frame, event);
    if (estimate->analysis->frames.items[frame].parent != PROFILE_NONE) {
        uint32_t link = estimate->incoming.items[estimate->incoming.first[frame]];
        estimate->flows[link * estimate->events + event] = need;
        return;
    }
    need = draw(estimate, frame, event, need, false, false);
    if (cycle_of(estimate->analysis, frame))
        draw(estimate, frame, event, draw(estimate, frame, event, need, true, true), false, true);
}

/* Until a node is expanded, its self cost holds all that reaches it. */
static cost_value *node_for(struct estimate *estimate, uint32_t parent, uint32_t frame)
{
    struct call_tree *tree = estimate->tree;
    uint32_t node = call_tree_child(tree, parent, estimate->analysis->frames.items[frame].function);
    if (node == estimate->next_node.count) {
        VECTOR_PUSH(&estimate->next_node, estimate->first_node[frame]);
        estimate->first_node[frame] = node;
    }
    return call_tree_self(tree, node);
}

static void expand_frame(struct estimate *estimate, uint32_t frame, size_t event)
{
    struct call_tree *tree = estimate->tree;
    cost_value self = estimate->analysis->frame_values.items[frame * estimate->events + event];
    cost_value need = need_of(estimate, frame, event);
    cost_value unreached = need;
    for (uint32_t node = estimate->first_node[frame]; node != PROFILE_NONE;
         node = estimate->next_node.items[node])
        unreached -= call_tree_self(tree, node)[event];
    if (unreached > 0)
        node_for(estimate, PROFILE_NONE, frame)[event] += unreached;

    double small = SMALL_SHARE * (double)estimate->analysis->totals[event];
    uint32_t first = estimate->outgoing.first[frame];
    for (uint32_t node = estimate->first_node[frame]; node != PROFILE_NONE;
         node = estimate->next_node.items[node]) {
        struct sharing sharing = {call_tree_self(tree, node)[event], need};
        need -= sharing.amount;
        bool in_proportion =
            tree->nodes.count < PROPORTIONAL_NODE_LIMIT || (double)sharing.amount > small;
        for (uint32_t i = first; i < estimate->outgoing.first[frame + 1] && sharing.amount > 0;
             i++) {
            uint32_t link = estimate->outgoing.items[i];
            cost_value *flow = &estimate->flows[link * estimate->events + event];
            if (!in_proportion)
                sharing.claims = 0;
            cost_value share = sharing_take(&sharing, *flow);
            *flow -= share;
            first += i == first && *flow == 0;
            if (share > 0 && tree->nodes.count < NODE_LIMIT)
                node_for(estimate, node, estimate->links.items[link].to)[event] += share;
        }
        call_tree_self(tree, node)[event] = sharing.amount;
    }
    if (self < 0)
        node_for(estimate, PROFILE_NONE, frame)[event] += self;
}

void call_tree_estimate(struct call_tree *tree, const struct analysis *analysis)
{
    size_t count = analysis->frames.count;
    struct estimate estimate = {
        .analysis = analysis,
        .tree = tree,
        .events = analysis->event_count,
        .order = indices_allocate(count),
        .rank = indices_allocate(count),
        .first_node = indices_allocate(count),
    };
    list_links(&estimate);
    order_frames(&estimate);
    estimate.flows = values_allocate(estimate.links.count, estimate.events);
    for (size_t i = 0; i < count; i++)
        for (size_t event = 0; event < estimate.events; event++)
            find_flows(&estimate, estimate.order[i], event);
    for (size_t i = count; i-- > 0;)
        for (size_t event = 0; event < estimate.events; event++)
            expand_frame(&estimate, estimate.order[i], event);

    VECTOR_FREE(&estimate.links);
    VECTOR_FREE(&estimate.next_node);
    buckets_free(&estimate.outgoing);
    buckets_free(&estimate.incoming);
    free(estimate.order);
    free(estimate.rank);
    free(estimate.flows);
    free(estimate.first_node);
}
