#include "analysis/tree/shorten.h"

#include "analysis/values.h"

enum {
    LISTABLE_DEPTH = 128,
    FREE_FRAMES = 1 << 25 /* so many are written in a fraction of a second */
};

uint32_t call_tree_listable_depth(const struct call_tree *tree)
{
    uint64_t frames = 0;
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
         call_tree_step(tree, &at))
        if (!at.leaving && !values_are_zero(call_tree_self(tree, at.node), tree->event_count))
            frames += at.depth + 1;
    /* Real programs' stacks of a few hundred frames stay whole, however many there are. */
    return frames > FREE_FRAMES + (uint64_t)8 * LISTABLE_DEPTH * tree->nodes.count ? LISTABLE_DEPTH
                                                                                   : 0;
}

/* Where a node of the whole tree went. */
struct copy {
    uint32_t node, gap; /* the gap on its path, or PROFILE_NONE */
    uint64_t depth;
};

void call_tree_shorten(struct call_tree *tree, struct analysis *analysis, uint64_t depth)
{
    uint32_t gap_function = analysis_add_placeholder(analysis, SHORTEN_GAP_NAME);
    struct copy *copies = memory_zeroed(tree->nodes.count, sizeof *copies);
    struct call_tree shorter;
    call_tree_init(&shorter, tree->event_count);
    shorter.estimated = tree->estimated;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct call_tree_node node = tree->nodes.items[i];
        struct copy copy = node.parent == PROFILE_NONE
                               ? (struct copy){PROFILE_NONE, PROFILE_NONE, 0}
                               : copies[node.parent];
        if (!analysis->functions.items[node.function].inlined && ++copy.depth > depth) {
            if (copy.gap == PROFILE_NONE)
                copy.gap = call_tree_child(&shorter, copy.node, gap_function);
            copy.node = copy.gap;
        }
        copy.node = call_tree_child(&shorter, copy.node, node.function);
        values_add(call_tree_self(&shorter, copy.node), call_tree_self(tree, i), tree->event_count);
        copies[i] = copy;
    }
    free(copies);
    call_tree_finish(&shorter);
    call_tree_free(tree);
    *tree = shorter;
}
