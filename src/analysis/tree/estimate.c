/* A call tree from arcs alone. From the roots down, what reaches each node is shared among its
 * frame's own cost and the links of the flow. Only real arcs appear, every function keeps exactly
 * its self cost, and one outside any cycle keeps its inclusive cost too. */
#include "analysis/tree/call_tree.h"
#include "analysis/tree/flow.h"
#include "analysis/values.h"

/* Sharing in proportion multiplies paths. Past the first limit a small node takes its cost from as
 * few links as it can; past the second, what is left of a function becomes a root. */
#define PROPORTIONAL_NODE_LIMIT 100000U
#define NODE_LIMIT 4000000U
#define SMALL_SHARE 0.001

struct estimate {
    const struct analysis *analysis;
    struct call_tree *tree;
    struct flow flow;
    uint32_t *first_node; /* for each frame; further nodes follow in `next_node` */
    VECTOR(uint32_t) next_node;
};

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

static void expand_frame(struct estimate *estimate, uint32_t frame)
{
    struct flow *flow = &estimate->flow;
    size_t event = flow->event;
    struct call_tree *tree = estimate->tree;
    cost_value self = estimate->analysis->frame_values.items[frame * tree->event_count + event];
    cost_value need = flow_need(flow, frame);
    cost_value unreached = need;
    for (uint32_t node = estimate->first_node[frame]; node != PROFILE_NONE;
         node = estimate->next_node.items[node])
        unreached -= call_tree_self(tree, node)[event];
    if (unreached > 0)
        node_for(estimate, PROFILE_NONE, frame)[event] += unreached;

    double small = SMALL_SHARE * (double)estimate->analysis->totals[event];
    uint32_t first = flow->outgoing.first[frame];
    for (uint32_t node = estimate->first_node[frame]; node != PROFILE_NONE;
         node = estimate->next_node.items[node]) {
        struct sharing sharing = {call_tree_self(tree, node)[event], need};
        need -= sharing.amount;
        bool in_proportion =
            tree->nodes.count < PROPORTIONAL_NODE_LIMIT || (double)sharing.amount > small;
        for (uint32_t i = first; i < flow->outgoing.first[frame + 1] && sharing.amount > 0; i++) {
            struct flow_link *link = &flow->links.items[flow->outgoing.items[i]];
            if (!in_proportion)
                sharing.claims = 0;
            cost_value share = sharing_take(&sharing, link->amount);
            link->amount -= share;
            first += i == first && link->amount == 0;
            if (share > 0 && tree->nodes.count < NODE_LIMIT)
                node_for(estimate, node, link->to)[event] += share;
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
        .first_node = indices_allocate(count),
    };
    flow_init(&estimate.flow, analysis);
    for (size_t event = 0; event < analysis->event_count; event++) {
        flow_solve(&estimate.flow, event);
        for (size_t i = count; i-- > 0;)
            expand_frame(&estimate, estimate.flow.order[i]);
    }
    flow_free(&estimate.flow);
    VECTOR_FREE(&estimate.next_node);
    free(estimate.first_node);
}
