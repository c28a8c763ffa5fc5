/* Picks the places that explain a difference between two call trees.
 *
 * A node whose change is mostly in a few large callees only wraps them, so the search goes on
 * below it. It stops where the change is the node's own, or scatters over many small callees. */
#include "analysis/path_diff.h"
#include "analysis/values.h"

#define LARGE_SHARE 0.03   /* of all change: a callee worth a place of its own */
#define WRAPPED_SHARE 0.75 /* of a node's change, in large callees: it is a wrapper */
#define LEAST_SHARE 0.005  /* of all change: a place worth naming */
#define PLACE_LIMIT 100U

struct search {
    struct path_diff *diff;
    const struct call_tree *tree;
    double *movement; /* for each node, how much change there is below it, of either sign */
    double all;
    uint32_t *place_of;   /* for each pair */
    cost_value *heaviest; /* for each pair, the change on its place's path */
};

static cost_value change_of(const struct search *search, uint32_t node)
{
    return call_tree_inclusive(search->tree, node)[PATH_CHANGE];
}

static void measure_movement(struct search *search)
{
    const struct call_tree *tree = search->tree;
    search->movement = memory_zeroed(tree->nodes.count, sizeof(double));
    for (size_t i = tree->nodes.count; i-- > 0;) {
        search->movement[i] += (double)value_magnitude(call_tree_self(tree, i)[PATH_CHANGE]);
        uint32_t parent = tree->nodes.items[i].parent;
        *(parent == PROFILE_NONE ? &search->all : &search->movement[parent]) += search->movement[i];
    }
}

static bool is_large(const struct search *search, uint32_t node)
{
    return search->movement[node] >= LARGE_SHARE * search->all;
}

static bool is_wrapper(const struct search *search, uint32_t node)
{
    const struct call_tree_node *nodes = search->tree->nodes.items;
    double wrapped = 0;
    for (uint32_t child = nodes[node].first_child; child != PROFILE_NONE;
         child = nodes[child].next_sibling)
        wrapped += is_large(search, child) ? search->movement[child] : 0;
    return wrapped >= WRAPPED_SHARE * search->movement[node];
}

static void add_place(struct search *search, uint32_t node, const cost_value *values, bool is_rest)
{
    if (values[PATH_CHANGE] == 0)
        return;
    uint32_t pair = search->tree->nodes.items[node].function;
    if (search->place_of[pair] == PROFILE_NONE) {
        search->place_of[pair] = (uint32_t)search->diff->places.count;
        VECTOR_PUSH(&search->diff->places, (struct diff_place){.node = node});
    }
    struct diff_place *place = &search->diff->places.items[search->place_of[pair]];
    if (value_magnitude(values[PATH_CHANGE]) > search->heaviest[pair]) {
        search->heaviest[pair] = value_magnitude(values[PATH_CHANGE]);
        place->node = node;
        place->is_rest = is_rest;
    }
    place->path_count++;
    place->change = value_sum(place->change, values[PATH_CHANGE]);
    values_add(place->cost, values, SIDE_COUNT);
}

static int compare_places(const void *left, const void *right)
{
    const struct diff_place *a = left, *b = right;
    int order = COMPARE(value_magnitude(b->change), value_magnitude(a->change));
    return order ? order : COMPARE(a->node, b->node);
}

void path_diff_find_places(struct path_diff *diff, size_t pair_count)
{
    struct search search = {
        .diff = diff,
        .tree = &diff->tree,
        .place_of = indices_allocate(pair_count),
        .heaviest = values_allocate(pair_count, 1),
    };
    measure_movement(&search);
    for (struct tree_walk at = call_tree_walk(&diff->tree); at.node != PROFILE_NONE;
         call_tree_step(&diff->tree, &at)) {
        if (at.leaving)
            continue;
        at.leaving = search.movement[at.node] == 0 || !is_wrapper(&search, at.node);
        add_place(&search, at.node,
                  at.leaving ? call_tree_inclusive(&diff->tree, at.node)
                             : call_tree_self(&diff->tree, at.node),
                  !at.leaving);
    }
    if (diff->places.count > 0)
        qsort(diff->places.items, diff->places.count, sizeof(struct diff_place), compare_places);
    (void)change_of;
    free(search.movement);
    free(search.place_of);
    free(search.heaviest);
}
