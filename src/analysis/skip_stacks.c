/* What skipping functions needs of the stacks, and does to them. */
#include "analysis/skip_real.h"
#include "analysis/tree/call_tree.h"
#include "analysis/values.h"

void skip_estimate_stacks(struct profile *profile)
{
    bool *parts = memory_zeroed(profile->parts.count, sizeof *parts);
    struct profile estimate = {.events.count = profile->events.count};
    for (uint32_t part = 0; part < profile->parts.count; part++) {
        struct analysis analysis;
        struct call_tree tree;
        parts[part] = true;
        analysis_build(&analysis, profile,
                       (struct analysis_options){
                           .split_contexts = true, .hide_inlines = true, .parts = parts});
        call_tree_build(&tree, &analysis);
        uint32_t *originals = indices_allocate(analysis.functions.count);
        for (uint32_t i = 0; i < profile->functions.count; i++)
            if (analysis.function_frames[i] != PROFILE_NONE)
                originals[analysis_function_of(&analysis, i, PROFILE_NONE)] = i;
        uint32_t first = (uint32_t)estimate.stacks.count;
        for (size_t i = 0; i < tree.nodes.count; i++) {
            struct call_tree_node node = tree.nodes.items[i];
            struct profile_stack stack = {
                .parent = node.parent == PROFILE_NONE ? PROFILE_NONE : first + node.parent,
                .function = originals[node.function],
                .part = part,
                .call_inlined = PROFILE_NONE};
            values_add(profile_add_stack(&estimate, stack), call_tree_self(&tree, i),
                       tree.event_count);
        }
        free(originals);
        call_tree_free(&tree);
        analysis_free(&analysis);
        parts[part] = false;
    }
    VECTOR_FREE(&profile->stacks);
    VECTOR_FREE(&profile->stack_values);
    memcpy(&profile->stacks, &estimate.stacks, sizeof profile->stacks);
    profile->stack_values = estimate.stack_values;
    free(parts);
}

/* Where a node of the old stacks went: into which new one, and there into which site. */
struct heir {
    uint32_t node, inlined;
    uint64_t address;
};

void skip_in_stacks(struct profile *profile, const bool *is_skipped)
{
    struct profile old = *profile;
    size_t events = profile->events.count;
    memset(&profile->stacks, 0, sizeof profile->stacks);
    profile->stack_values = (struct profile_values){0};
    struct heir *heirs = memory_zeroed(old.stacks.count, sizeof *heirs);
    size_t own_splits = profile->splits.count;
    for (size_t i = 0; i < old.stacks.count; i++) {
        struct profile_stack node = old.stacks.items[i];
        struct heir above = {PROFILE_NONE, node.call_inlined, node.call_address};
        if (node.parent != PROFILE_NONE && is_skipped[old.stacks.items[node.parent].function])
            above = heirs[node.parent];
        else if (node.parent != PROFILE_NONE)
            above.node = heirs[node.parent].node;
        bool has_heir =
            above.node != PROFILE_NONE && !is_skipped[profile->stacks.items[above.node].function];
        if (is_skipped[node.function] && has_heir) {
            heirs[i] = above;
        } else {
            /* With no heir, each skipped function is a root, as its rows are. */
            node.parent = is_skipped[node.function] ? PROFILE_NONE : above.node;
            node.call_inlined = has_heir ? above.inlined : PROFILE_NONE;
            node.call_address = has_heir ? above.address : 0;
            heirs[i] = (struct heir){profile_stack_row(profile, &node), PROFILE_NONE, 0};
            profile->stacks.items[heirs[i].node].count += node.count;
        }
        values_add(profile_stack_values(profile, heirs[i].node), profile_stack_values(&old, i),
                   events);
        if (is_skipped[old.stacks.items[i].function] && profile->inlines.count > 0)
            values_add(
                profile_add_split(profile, (struct profile_split){heirs[i].node, heirs[i].inlined}),
                profile_stack_values(&old, i), events);
    }
    for (size_t row = 0; row < own_splits; row++) {
        struct profile_split *split = &profile->splits.items[row];
        if (is_skipped[old.stacks.items[split->node].function]) {
            memset(profile_split_values(profile, row), 0, events * sizeof(cost_value));
            split->inlined = PROFILE_NONE;
        }
        split->node = heirs[split->node].node;
    }
    free(heirs);
    VECTOR_FREE(&old.stacks);
    VECTOR_FREE(&old.stack_values);
    profile_forget_rows(profile);
}
