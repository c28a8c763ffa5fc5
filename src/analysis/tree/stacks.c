/* A call tree from recorded stacks. */
#include "analysis/tree/inlines.h"
#include "analysis/values.h"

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
            parent = tree_inlines_descend(
                tree, analysis, nodes[stack.parent],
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
        if (least > 0)
            call_tree_sum(tree);
        bool *is_divided = memory_zeroed(tree->nodes.count, sizeof *is_divided);
        for (size_t node = 0; node < tree->nodes.count; node++)
            is_divided[node] = least <= 0 || (double)value_magnitude(
                                                 call_tree_inclusive(tree, node)[event]) >= least;
        tree_inlines_divide(tree, analysis, nodes, is_divided, event);
        free(is_divided);
    }
    free(nodes);
}
