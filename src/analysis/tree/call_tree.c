#include "analysis/tree/call_tree.h"

#include "analysis/values.h"

void call_tree_init(struct call_tree *tree, size_t event_count)
{
    *tree = (struct call_tree){.event_count = event_count,
                               .guessed = values_allocate(1, event_count),
                               .first_root = PROFILE_NONE};
}

uint32_t call_tree_append(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    VECTOR_PUSH(&tree->nodes,
                (struct call_tree_node){function, parent, PROFILE_NONE, PROFILE_NONE, 0});
    VALUES_APPEND(&tree->self, tree->event_count);
    return (uint32_t)tree->nodes.count - 1;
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
    return call_tree_append(tree, parent, function);
}

void call_tree_sum(struct call_tree *tree)
{
    size_t events = tree->event_count;
    free(tree->inclusive);
    tree->inclusive = values_allocate(tree->nodes.count, events);
    if (tree->nodes.count > 0)
        memcpy(tree->inclusive, tree->self.items, tree->self.count * sizeof *tree->inclusive);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        uint32_t parent = tree->nodes.items[i].parent;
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
    VECTOR_FREE(&tree->guesses);
    free(tree->guessed);
    hash_index_free(&tree->index);
}

bool *call_tree_guessed_functions(const struct call_tree *tree, const struct analysis *analysis)
{
    bool *guessed = memory_zeroed(analysis->functions.count, sizeof *guessed);
    bool *in_guess = memory_zeroed(tree->nodes.count, sizeof *in_guess);
    for (size_t i = 0; i < tree->guesses.count; i++)
        in_guess[tree->guesses.items[i].node] = true;
    for (size_t i = 0; tree->guesses.count > 0 && i < tree->nodes.count; i++) {
        struct call_tree_node node = tree->nodes.items[i];
        if (node.parent != PROFILE_NONE && analysis->functions.items[node.function].inlined)
            in_guess[i] = in_guess[node.parent];
        guessed[node.function] |= in_guess[i];
    }
    free(in_guess);
    return guessed;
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
        call_tree_add_stacks(tree, analysis, event, least);
    else
        call_tree_estimate(tree, analysis);
    call_tree_finish(tree);
    bool is_timed = false;
    for (size_t i = 0; i < analysis->event_count; i++)
        is_timed |= analysis->profile->events.items[i].sampled;
    if (is_timed && analysis->has_stacks)
        call_tree_graft_samples(tree, analysis);
}
