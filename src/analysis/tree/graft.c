/* A sampler does not see all the frames that a recording has: none for the loader's jump into the
 * program, or for a tail call. Left so, time and counts would stand on two trees. */
#include "analysis/tree/call_tree.h"
#include "analysis/values.h"

#define SEVERAL (PROFILE_NONE - 1)

enum {
    MOST_UNSEEN_FRAMES = 32
};

struct grafter {
    struct call_tree joined;
    uint32_t counted_nodes; /* those come first in it */
    struct map children;    /* the counted nodes, by parent and function */
    uint32_t *only_nodes;   /* for each function, its one counted node */
};

static bool is_counted(const struct call_tree *tree, const struct profile *profile, size_t node)
{
    for (size_t event = 0; event < tree->event_count; event++)
        if (!profile->events.items[event].sampled && call_tree_inclusive(tree, node)[event] != 0)
            return true;
    return false;
}

static bool lies_just_below(const struct call_tree *tree, uint32_t node, uint32_t ancestor)
{
    for (int step = 0; step < MOST_UNSEEN_FRAMES && node != PROFILE_NONE && node != ancestor;
         step++)
        node = tree->nodes.items[node].parent;
    return node == ancestor;
}

/* `anchor` is the last counted node on the path so far, or PROFILE_NONE. */
static uint32_t place_sampled(struct grafter *grafter, uint32_t parent, uint32_t anchor,
                              uint32_t function)
{
    uint32_t twin = map_get(&grafter->children, parent, function);
    if (twin != MAP_ABSENT)
        return twin;
    twin = grafter->only_nodes[function];
    return twin < SEVERAL && twin != anchor && lies_just_below(&grafter->joined, twin, anchor)
               ? twin
               : call_tree_child(&grafter->joined, parent, function);
}

static void copy_counted(struct grafter *grafter, const struct call_tree *tree,
                         const struct analysis *analysis, uint32_t *copies)
{
    bool *counted = memory_zeroed(tree->nodes.count, sizeof *counted);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        counted[i] |= is_counted(tree, analysis->profile, i);
        if (tree->nodes.items[i].parent != PROFILE_NONE)
            counted[tree->nodes.items[i].parent] |= counted[i];
    }
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct call_tree_node node = tree->nodes.items[i];
        if (!counted[i])
            continue;
        uint32_t parent = node.parent == PROFILE_NONE ? PROFILE_NONE : copies[node.parent];
        copies[i] = call_tree_append(&grafter->joined, parent, node.function);
        *map_slot(&grafter->children, parent, node.function) = copies[i];
        uint32_t *only = &grafter->only_nodes[node.function];
        *only = *only == PROFILE_NONE && !analysis->functions.items[node.function].inlined
                    ? copies[i]
                    : SEVERAL;
    }
    grafter->counted_nodes = (uint32_t)grafter->joined.nodes.count;
    free(counted);
}

void call_tree_graft_samples(struct call_tree *tree, const struct analysis *analysis)
{
    struct grafter grafter = {.only_nodes = indices_allocate(analysis->functions.count)};
    struct call_tree *joined = &grafter.joined;
    call_tree_init(joined, tree->event_count);
    uint32_t *copies = indices_allocate(tree->nodes.count);
    uint32_t *anchors = indices_allocate(tree->nodes.count);
    copy_counted(&grafter, tree, analysis, copies);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct call_tree_node node = tree->nodes.items[i];
        bool is_root = node.parent == PROFILE_NONE;
        uint32_t anchor = is_root ? PROFILE_NONE : anchors[node.parent];
        if (copies[i] == PROFILE_NONE)
            copies[i] = place_sampled(&grafter, is_root ? PROFILE_NONE : copies[node.parent],
                                      anchor, node.function);
        anchors[i] = copies[i] < grafter.counted_nodes ? copies[i] : anchor;
        joined->nodes.items[copies[i]].calls += node.calls;
        values_add(call_tree_self(joined, copies[i]), call_tree_self(tree, i), tree->event_count);
    }
    values_add(joined->guessed, tree->guessed, tree->event_count);
    for (size_t i = 0; i < tree->guesses.count; i++)
        VECTOR_PUSH(&joined->guesses, (struct call_tree_guess){copies[tree->guesses.items[i].node],
                                                               tree->guesses.items[i].amount});
    call_tree_finish(joined);
    call_tree_free(tree);
    *tree = *joined;
    free(anchors);
    free(copies);
    free(grafter.only_nodes);
    map_free(&grafter.children);
}
