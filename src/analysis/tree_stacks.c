/* A call tree from recorded stacks. They end at real functions, so each one's self cost is then
 * shared among the function's inlined frames. */
#include "analysis/call_tree.h"
#include "analysis/values.h"
#include "base/graph.h"

/* Sharing in proportion gives every node a child for every frame. Where that would make more nodes
 * than this, a node with a small share of the total takes its cost from as few frames as it can. */
#define PROPORTIONAL_NODE_LIMIT 1000000U
#define SMALL_SHARE 0.0001

/* The node for a frame, below the node of the frame's real function. */
static uint32_t descend(struct call_tree *tree, const struct analysis *analysis, uint32_t node,
                        uint32_t frame)
{
    uint32_t functions[ANALYSIS_DEEPEST_FRAME];
    size_t count = 0;
    for (const struct analysis_frame *at = &analysis->frames.items[frame];
         at->parent != PROFILE_NONE; at = &analysis->frames.items[at->parent])
        functions[count++] = at->function;
    while (count > 0)
        node = call_tree_child(tree, node, functions[--count]);
    return node;
}

/* One event's self cost in the frames of one real function, while its nodes take it. They take from
 * what is left, so that the sums for nodes and for frames both come out exact. */
struct supply {
    struct call_tree *tree;
    const struct analysis *analysis;
    size_t event;
    const uint32_t *frames;
    size_t frame_count;
    cost_value *left, all_left;
};

static cost_value whole_cost(const struct supply *supply, size_t i)
{
    const struct analysis *analysis = supply->analysis;
    return analysis->frame_values.items[supply->frames[i] * analysis->event_count + supply->event];
}

static void take(struct supply *supply, uint32_t node, size_t i, cost_value share)
{
    if (share == 0)
        return;
    supply->left[i] -= share;
    supply->all_left -= share;
    uint32_t inner = descend(supply->tree, supply->analysis, node, supply->frames[i]);
    call_tree_self(supply->tree, node)[supply->event] -= share;
    call_tree_self(supply->tree, inner)[supply->event] += share;
}

static void take_in_proportion(struct supply *supply, uint32_t node, cost_value amount)
{
    struct sharing sharing = {amount, supply->all_left};
    for (size_t i = 0; i < supply->frame_count && sharing.amount > 0; i++)
        take(supply, node, i, sharing_take(&sharing, supply->left[i]));
}

/* The frame that has given the least part of its cost is next, so that any run of many small nodes
 * still gets the frames in proportion. */
static void take_in_turn(struct supply *supply, uint32_t node, cost_value amount)
{
    while (amount > 0 && supply->all_left > 0) {
        size_t next = 0;
        double left = 0, whole = 1;
        for (size_t i = 0; i < supply->frame_count; i++) {
            if (supply->left[i] > 0 &&
                (double)supply->left[i] * whole > left * (double)whole_cost(supply, i)) {
                next = i;
                left = (double)supply->left[i];
                whole = (double)whole_cost(supply, i);
            }
        }
        cost_value share = amount < supply->left[next] ? amount : supply->left[next];
        take(supply, node, next, share);
        amount -= share;
    }
}

static void share_self_cost(struct supply supply, const uint32_t *nodes, size_t node_count,
                            double small_share)
{
    supply.left = values_allocate(supply.frame_count, 1);
    for (size_t i = 0; i < supply.frame_count; i++) {
        supply.left[i] = whole_cost(&supply, i);
        supply.all_left += supply.left[i] > 0 ? supply.left[i] : 0;
    }
    double small = small_share * (double)supply.analysis->totals[supply.event];
    /* Large nodes go first, while the proportions are undisturbed. */
    bool *is_small = memory_zeroed(node_count, sizeof *is_small);
    for (size_t n = 0; n < node_count; n++) {
        cost_value amount = call_tree_self(supply.tree, nodes[n])[supply.event];
        is_small[n] = (double)amount < small;
        if (!is_small[n])
            take_in_proportion(&supply, nodes[n], amount);
    }
    for (size_t n = 0; n < node_count; n++)
        if (is_small[n])
            take_in_turn(&supply, nodes[n], call_tree_self(supply.tree, nodes[n])[supply.event]);
    free(is_small);
    free(supply.left);
}

static void add_inlined_frames(struct call_tree *tree, const struct analysis *analysis,
                               const uint32_t *node_roots)
{
    size_t frame_count = analysis->frames.count;
    uint32_t *frame_roots = indices_allocate(frame_count);
    for (size_t i = 0; i < frame_count; i++)
        frame_roots[i] = analysis->frames.items[i].root;
    struct buckets frames = buckets_build(frame_roots, frame_count, frame_count);
    struct buckets nodes = buckets_build(node_roots, tree->nodes.count, frame_count);
    uint64_t shares = 0;
    for (size_t root = 0; root < frame_count; root++)
        if (buckets_size(&frames, root) > 1)
            shares += (uint64_t)buckets_size(&frames, root) * buckets_size(&nodes, root);
    for (size_t root = 0; root < frame_count; root++) {
        struct supply supply = {.tree = tree,
                                .analysis = analysis,
                                .frames = frames.items + frames.first[root],
                                .frame_count = buckets_size(&frames, root)};
        for (; supply.frame_count > 1 && supply.event < analysis->event_count; supply.event++)
            share_self_cost(supply, nodes.items + nodes.first[root], buckets_size(&nodes, root),
                            shares > PROPORTIONAL_NODE_LIMIT ? SMALL_SHARE : 0);
    }
    buckets_free(&nodes);
    buckets_free(&frames);
    free(frame_roots);
}

void call_tree_add_stacks(struct call_tree *tree, const struct analysis *analysis, size_t event,
                          double least)
{
    const struct profile *profile = analysis->profile;
    uint32_t *nodes = indices_allocate(profile->stacks.count);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct profile_stack stack = profile->stacks.items[i];
        if (!analysis_counts_part(analysis, stack.part))
            continue;
        uint32_t parent = PROFILE_NONE;
        if (stack.parent != PROFILE_NONE)
            parent =
                descend(tree, analysis, nodes[stack.parent],
                        analysis_frame_of(analysis, profile->stacks.items[stack.parent].function,
                                          stack.call_inlined));
        nodes[i] = call_tree_child(tree, parent,
                                   analysis_function_of(analysis, stack.function, PROFILE_NONE));
        if (analysis->has_call_counts)
            tree->nodes.items[nodes[i]].calls += stack.count;
        values_add(call_tree_self(tree, nodes[i]), profile_stack_values(profile, i),
                   tree->event_count);
    }
    if (analysis->inline_frames.count > 0) {
        uint32_t *roots = indices_allocate(tree->nodes.count);
        if (least > 0)
            call_tree_sum(tree);
        for (size_t i = 0; i < profile->stacks.count; i++)
            if (nodes[i] != PROFILE_NONE &&
                (least <= 0 ||
                 (double)value_magnitude(call_tree_inclusive(tree, nodes[i])[event]) >= least))
                roots[nodes[i]] = analysis->function_frames[profile->stacks.items[i].function];
        add_inlined_frames(tree, analysis, roots);
        free(roots);
    }
    free(nodes);
}
