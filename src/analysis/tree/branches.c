#include "analysis/tree/branches.h"

#include "analysis/values.h"

/* A path that a branch sums, and the cost that it brings. */
struct branch_path {
    uint32_t node; /* inverted, the one that comes next, which saves a cache miss for each path */
    uint32_t function;
    cost_value cost;
};

static void find_path(struct branches *branches, uint32_t node, cost_value cost)
{
    const struct call_tree_node *at = &branches->tree->nodes.items[node];
    if (cost)
        VECTOR_PUSH(&branches->found, (struct branch_path){branches->inverted ? at->parent : node,
                                                           at->function, cost});
}

static void find_siblings(struct branches *branches, uint32_t first)
{
    const struct call_tree *tree = branches->tree;
    for (uint32_t node = first; node != PROFILE_NONE; node = tree->nodes.items[node].next_sibling)
        find_path(branches, node, call_tree_inclusive(tree, node)[branches->event]);
}

static void find_outermost(struct branches *branches, uint32_t function)
{
    const struct call_tree *tree = branches->tree;
    bool *inside = memory_zeroed(tree->nodes.count, sizeof *inside);
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct call_tree_node *node = &tree->nodes.items[i];
        bool below = node->parent != PROFILE_NONE && inside[node->parent];
        inside[i] = below || node->function == function;
        if (inside[i] && !below)
            find_path(branches, i, call_tree_inclusive(tree, i)[branches->event]);
    }
    free(inside);
}

static void add_path(const struct branches *branches, struct branch *branch,
                     struct branch_path path)
{
    const struct call_tree *tree = branches->tree;
    branch->path_count++;
    branch->inclusive = value_sum(branch->inclusive, path.cost);
    if (branches->inverted) {
        branch->has_children |= path.node != PROFILE_NONE;
        return;
    }
    cost_value self = call_tree_self(tree, path.node)[branches->event];
    branch->has_children |= self != path.cost;
    branch->self = value_sum(branch->self, self);
    branch->calls += tree->nodes.items[path.node].calls;
}

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    int order = COMPARE(value_magnitude(b->inclusive), value_magnitude(a->inclusive));
    return order ? order : COMPARE(a->function, b->function);
}

/* Gives a branch one child for each function among the paths found. */
static void group_found(struct branches *branches, uint32_t parent)
{
    size_t first = branches->all.count;
    const struct branch_path *found = branches->found.items;
    for (size_t i = 0; i < branches->found.count; i++) {
        uint32_t *group = &branches->groups[found[i].function];
        if (*group == PROFILE_NONE) {
            *group = (uint32_t)branches->all.count;
            VECTOR_PUSH(&branches->all,
                        (struct branch){.function = found[i].function,
                                        .parent = parent,
                                        .depth = branches->all.items[parent].depth + 1});
        }
        add_path(branches, &branches->all.items[*group], found[i]);
    }
    struct branch *all = branches->all.items;
    VECTOR_RESERVE(&branches->paths, branches->found.count);
    for (size_t child = first; child < branches->all.count; child++)
        all[child].first_path = branches->paths.count += all[child].path_count;
    for (size_t i = branches->found.count; i-- > 0;)
        branches->paths.items[--all[branches->groups[found[i].function]].first_path] = found[i];
    for (size_t child = first; child < branches->all.count; child++)
        branches->groups[all[child].function] = PROFILE_NONE;
    qsort(all + first, branches->all.count - first, sizeof *all, compare_branches);
    all[parent].first_child = (uint32_t)first;
    all[parent].child_count = (uint32_t)(branches->all.count - first);
    all[parent].is_grown = true;
    branches->found.count = 0;
}

void branches_start(struct branches *branches, const struct call_tree *tree, size_t function_count,
                    size_t event, bool inverted, uint32_t focus)
{
    *branches = (struct branches){.tree = tree,
                                  .event = event,
                                  .inverted = inverted,
                                  .groups = indices_allocate(function_count)};
    if (focus != PROFILE_NONE) {
        find_outermost(branches, focus);
    } else if (inverted) {
        VECTOR_RESERVE(&branches->found, tree->nodes.count);
        for (uint32_t node = 0; node < tree->nodes.count; node++)
            find_path(branches, node, call_tree_self(tree, node)[event]);
    } else {
        find_siblings(branches, tree->first_root);
    }
    struct branch trunk = {.function = PROFILE_NONE, .parent = PROFILE_NONE, .has_children = true};
    for (size_t i = 0; i < branches->found.count; i++)
        trunk.inclusive = value_sum(trunk.inclusive, branches->found.items[i].cost);
    VECTOR_PUSH(&branches->all, trunk);
    group_found(branches, BRANCH_TRUNK);
}

struct branch branches_grow(struct branches *branches, uint32_t index)
{
    struct branch branch = branches->all.items[index];
    if (branch.is_grown)
        return branch;
    for (size_t i = 0; i < branch.path_count; i++) {
        struct branch_path path = branches->paths.items[branch.first_path + i];
        if (!branches->inverted)
            find_siblings(branches, branches->tree->nodes.items[path.node].first_child);
        else if (path.node != PROFILE_NONE)
            find_path(branches, path.node, path.cost);
    }
    group_found(branches, index);
    return branches->all.items[index];
}

uint32_t branches_node(const struct branches *branches, uint32_t index)
{
    return branches->paths.items[branches->all.items[index].first_path].node;
}

void branches_free(struct branches *branches)
{
    VECTOR_FREE(&branches->all);
    VECTOR_FREE(&branches->paths);
    VECTOR_FREE(&branches->found);
    free(branches->groups);
    *branches = (struct branches){0};
}
