#include "analysis/call_tree.h"

#include "analysis/values.h"
#include "base/graph.h"

void call_tree_init(struct call_tree *tree, size_t event_count)
{
    *tree = (struct call_tree){.event_count = event_count, .first_root = PROFILE_NONE};
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    struct hash_probe probe =
        hash_index_probe_group(&tree->index, parent + 1, hash_mix(0, hash_pair(parent, function)));
    while (hash_probe_next(&probe))
        if (tree->nodes.items[probe.item].parent == parent &&
            tree->nodes.items[probe.item].function == function)
            return probe.item;
    hash_probe_insert(&probe, tree->nodes.count);
    VECTOR_PUSH(&tree->nodes,
                (struct call_tree_node){function, parent, PROFILE_NONE, PROFILE_NONE, 0});
    VALUES_APPEND(&tree->self, tree->event_count);
    return (uint32_t)tree->nodes.count - 1;
}

void call_tree_sum(struct call_tree *tree)
{
    size_t events = tree->event_count;
    free(tree->inclusive);
    tree->inclusive = values_allocate(tree->nodes.count, events);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        uint32_t parent = tree->nodes.items[i].parent;
        values_add(tree->inclusive + i * events, call_tree_self(tree, i), events);
        if (parent != PROFILE_NONE)
            values_add(tree->inclusive + parent * events, tree->inclusive + i * events, events);
    }
}

void call_tree_finish(struct call_tree *tree)
{
    hash_index_free(&tree->index);
    for (uint32_t i = (uint32_t)tree->nodes.count; i-- > 0;) {
        uint32_t parent = tree->nodes.items[i].parent;
        uint32_t *first =
            parent == PROFILE_NONE ? &tree->first_root : &tree->nodes.items[parent].first_child;
        tree->nodes.items[i].next_sibling = *first;
        *first = i;
    }
    call_tree_sum(tree);
}

void call_tree_free(struct call_tree *tree)
{
    VECTOR_FREE(&tree->nodes);
    VECTOR_FREE(&tree->self);
    free(tree->inclusive);
    hash_index_free(&tree->index);
}

cost_value call_tree_total(const struct call_tree *tree, size_t event)
{
    cost_value total = 0;
    for (uint32_t root = tree->first_root; root != PROFILE_NONE;
         root = tree->nodes.items[root].next_sibling)
        total = value_sum(total, call_tree_inclusive(tree, root)[event]);
    return total;
}

void call_tree_step(const struct call_tree *tree, struct tree_walk *at)
{
    const struct call_tree_node *node = &tree->nodes.items[at->node];
    if (!at->leaving && node->first_child != PROFILE_NONE)
        *at = (struct tree_walk){node->first_child, at->depth + 1, false};
    else if (!at->leaving)
        at->leaving = true;
    else if (node->next_sibling != PROFILE_NONE)
        *at = (struct tree_walk){node->next_sibling, at->depth, false};
    else
        *at = (struct tree_walk){node->parent, at->depth - 1, true};
}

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

/* Each node takes from what its function's frames have left, so that the sums for nodes and for
 * frames both come out exact. */
static void share_self_cost(struct call_tree *tree, const struct analysis *analysis,
                            const uint32_t *nodes, size_t node_count, const uint32_t *frames,
                            size_t frame_count, size_t event)
{
    cost_value *left = values_allocate(frame_count, 1);
    cost_value all_left = 0;
    for (size_t i = 0; i < frame_count; i++) {
        left[i] = analysis->frame_values.items[frames[i] * analysis->event_count + event];
        all_left += left[i] > 0 ? left[i] : 0;
    }
    for (size_t n = 0; n < node_count; n++) {
        struct sharing sharing = {call_tree_self(tree, nodes[n])[event], all_left};
        for (size_t i = 0; i < frame_count && sharing.amount > 0; i++) {
            cost_value share = sharing_take(&sharing, left[i]);
            if (share == 0)
                continue;
            left[i] -= share;
            all_left -= share;
            uint32_t inner = descend(tree, analysis, nodes[n], frames[i]);
            call_tree_self(tree, nodes[n])[event] -= share;
            call_tree_self(tree, inner)[event] += share;
        }
    }
    free(left);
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
    for (size_t root = 0; root < frame_count; root++) {
        size_t count = frames.first[root + 1] - frames.first[root];
        for (size_t event = 0; count > 1 && event < analysis->event_count; event++)
            share_self_cost(tree, analysis, nodes.items + nodes.first[root],
                            nodes.first[root + 1] - nodes.first[root],
                            frames.items + frames.first[root], count, event);
    }
    buckets_free(&nodes);
    buckets_free(&frames);
    free(frame_roots);
}

static void add_stacks(struct call_tree *tree, const struct analysis *analysis, size_t event,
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

void call_tree_build(struct call_tree *tree, const struct analysis *analysis)
{
    call_tree_build_coarse(tree, analysis, 0, 0);
}

void call_tree_build_coarse(struct call_tree *tree, const struct analysis *analysis, size_t event,
                            double least)
{
    call_tree_init(tree, analysis->event_count);
    tree->estimated = !analysis->has_stacks && analysis->has_inclusive;
    if (analysis->has_stacks)
        add_stacks(tree, analysis, event, least);
    else
        call_tree_estimate(tree, analysis);
    call_tree_finish(tree);
}

/* The self cost of `origin`, on its way up the tree. */
struct climber {
    uint32_t origin, next; /* nodes of the tree */
    uint32_t inverted;     /* the node that it has reached in the inverted tree */
    uint32_t step;         /* the candidate for its next one */
};

void call_tree_invert(struct call_tree *inverted, const struct call_tree *tree,
                      const cost_value *weights, double least_weight)
{
    call_tree_init(inverted, tree->event_count);
    inverted->estimated = tree->estimated;
    const struct call_tree_node *nodes = tree->nodes.items;
    struct climber *climbers = memory_zeroed(tree->nodes.count, sizeof *climbers);
    size_t count = 0;
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        bool has_cost = false;
        for (size_t event = 0; event < tree->event_count; event++)
            has_cost |= call_tree_self(tree, i)[event] != 0;
        if (has_cost)
            climbers[count++] = (struct climber){
                i, nodes[i].parent, call_tree_child(inverted, PROFILE_NONE, nodes[i].function), 0};
    }
    while (count > 0) {
        struct call_tree steps; /* one level of candidates, with their weights */
        call_tree_init(&steps, 1);
        for (struct climber *climber = climbers; climber < climbers + count; climber++) {
            if (climber->next == PROFILE_NONE)
                continue;
            climber->step =
                call_tree_child(&steps, climber->inverted, nodes[climber->next].function);
            cost_value *weight = call_tree_self(&steps, climber->step);
            *weight = value_sum(*weight, value_magnitude(weights[climber->origin]));
        }
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            struct climber climber = climbers[i];
            if (climber.next == PROFILE_NONE ||
                (double)*call_tree_self(&steps, climber.step) < least_weight) {
                values_add(call_tree_self(inverted, climber.inverted),
                           call_tree_self(tree, climber.origin), tree->event_count);
                continue;
            }
            climber.inverted =
                call_tree_child(inverted, climber.inverted, nodes[climber.next].function);
            climber.next = nodes[climber.next].parent;
            climbers[kept++] = climber;
        }
        count = kept;
        call_tree_free(&steps);
    }
    free(climbers);
    call_tree_finish(inverted);
}
