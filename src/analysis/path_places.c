/* Picks the places that explain a difference between two call trees.
 *
 * A node whose change lies mostly in a few large callees only wraps them, so the search goes on
 * below it. It stops where the change is the node's own, scatters over many small callees, or is
 * one piece of work. If the scattered paths meet again in one function, that function is the place.
 * Small places in one function are then joined. */
#include "analysis/function_name.h"
#include "analysis/path_diff.h"
#include "analysis/values.h"

/* Shares of all change: a path that is worth a row of its own, and the most that one row should
 * hold if it can be split. */
#define LARGE_SHARE 0.03
#define LARGEST_PIECE 0.4
/* Shares of a node's change: what its large callees hold if it is a wrapper, and what one function
 * must hold to stand for it. */
#define WRAPPED_SHARE 0.5
#define DOMINANT_SHARE 0.9
#define DOMINANT_SHARE_OF_NAMELESS 0.75 /* such a node would explain nothing itself */
/* The share of a node's cost that changed, if the node is more than a way to shared work. */
#define CHANGED_SHARE 0.33

struct search {
    struct path_diff *diff;
    const struct call_tree *tree;
    const struct pairing *pairing;
    double *movement; /* for each node, how much change there is below it, of either sign */
    double all;
    bool *leads_to_name; /* for each node: a chain of dominant callees reaches a named function */
    struct map place_index;
    VECTOR(cost_value) heaviest; /* for each place, the change on its path */

    /* For each pair, within the subtree at hand. */
    uint32_t *active;
    double *gathered;
};

static bool is_named(const struct search *search, uint32_t pair)
{
    return !function_name_is_address(pairing_function(search->pairing, pair)->name);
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
    search->leads_to_name = memory_zeroed(tree->nodes.count, sizeof(bool));
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct call_tree_node node = tree->nodes.items[i];
        if (node.parent == PROFILE_NONE)
            continue;
        double share = is_named(search, tree->nodes.items[node.parent].function)
                           ? DOMINANT_SHARE
                           : DOMINANT_SHARE_OF_NAMELESS;
        if (search->movement[i] >= share * search->movement[node.parent])
            search->leads_to_name[node.parent] =
                search->leads_to_name[i] || is_named(search, node.function);
    }
}

static bool is_large(const struct search *search, uint32_t node)
{
    return search->movement[node] >= LARGE_SHARE * search->all;
}

/* Work that was added or removed as a whole reads better as one row than as its parts. */
static bool is_one_piece(const struct search *search, uint32_t node)
{
    const cost_value *values = call_tree_inclusive(search->tree, node);
    double change = (double)value_magnitude(values[PATH_CHANGE]);
    return search->movement[node] <= LARGEST_PIECE * search->all &&
           change >= DOMINANT_SHARE * search->movement[node] &&
           change >= CHANGED_SHARE * (double)value_magnitude(values[SIDE_OLD]) &&
           change >= CHANGED_SHARE * (double)value_magnitude(values[SIDE_NEW]);
}

static bool is_wrapper(const struct search *search, uint32_t node)
{
    if (is_one_piece(search, node))
        return search->leads_to_name[node];
    const struct call_tree_node *nodes = search->tree->nodes.items;
    double wrapped = 0;
    for (uint32_t child = nodes[node].first_child; child != PROFILE_NONE;
         child = nodes[child].next_sibling)
        wrapped += is_large(search, child) ? search->movement[child] : 0;
    return wrapped >= WRAPPED_SHARE * search->movement[node];
}

static void add_place(struct search *search, uint32_t node, const cost_value *values, bool is_rest)
{
    cost_value size = value_magnitude(values[PATH_CHANGE]);
    if (size == 0)
        return;
    uint32_t *slot =
        map_slot(&search->place_index,
                 hash_pair(search->tree->nodes.items[node].function, values[PATH_CHANGE] > 0),
                 (double)size >= LARGE_SHARE * search->all ? node : PROFILE_NONE);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)search->diff->places.count;
        VECTOR_PUSH(&search->diff->places, (struct diff_place){0});
        VECTOR_PUSH(&search->heaviest, 0);
    }
    struct diff_place *place = &search->diff->places.items[*slot];
    if (size > search->heaviest.items[*slot]) {
        search->heaviest.items[*slot] = size;
        place->node = node;
        place->is_rest = is_rest;
    }
    place->path_count++;
    place->change = value_sum(place->change, values[PATH_CHANGE]);
    values_add(place->cost, values, SIDE_COUNT);
}

/* Walks the nodes below `top`, from a walk that stands on it. Returns false at the end. */
static bool step_below(const struct search *search, uint32_t top, struct tree_walk *at)
{
    call_tree_step(search->tree, at);
    return at->node != top;
}

/* The function below `top` that holds most of its change, or PROFILE_NONE. */
static uint32_t find_meeting_point(const struct search *search, uint32_t top)
{
    const struct call_tree_node *nodes = search->tree->nodes.items;
    for (struct tree_walk at = {.node = top}; step_below(search, top, &at);) {
        uint32_t pair = nodes[at.node].function;
        if (at.leaving)
            search->active[pair]--;
        else if (search->active[pair]++ == 0)
            search->gathered[pair] += search->movement[at.node];
    }
    uint32_t best = PROFILE_NONE;
    double most = 0;
    for (struct tree_walk at = {.node = top}; step_below(search, top, &at);) {
        uint32_t pair = nodes[at.node].function;
        if (search->gathered[pair] > most && pair != nodes[top].function &&
            is_named(search, pair)) {
            most = search->gathered[pair];
            best = pair;
        }
        search->gathered[pair] = 0;
    }
    return most >= DOMINANT_SHARE * search->movement[top] ? best : PROFILE_NONE;
}

static void add_subtree(struct search *search, uint32_t top)
{
    cost_value rest[PATH_VALUE_COUNT];
    memcpy(rest, call_tree_inclusive(search->tree, top), sizeof rest);
    bool stays_whole = is_large(search, top) && is_one_piece(search, top) &&
                       (rest[SIDE_OLD] == 0 || rest[SIDE_NEW] == 0);
    uint32_t meeting_point = stays_whole ? PROFILE_NONE : find_meeting_point(search, top);
    for (struct tree_walk at = {.node = top};
         meeting_point != PROFILE_NONE && step_below(search, top, &at);) {
        if (at.leaving || search->tree->nodes.items[at.node].function != meeting_point)
            continue;
        const cost_value *values = call_tree_inclusive(search->tree, at.node);
        add_place(search, at.node, values, false);
        for (int i = 0; i < PATH_VALUE_COUNT; i++)
            rest[i] = value_sum(rest[i], -values[i]);
        at.leaving = true;
    }
    add_place(search, top, rest, meeting_point != PROFILE_NONE);
}

static int compare_places(const void *left, const void *right)
{
    const struct diff_place *a = left, *b = right;
    int order = COMPARE(value_magnitude(b->change), value_magnitude(a->change));
    return order ? order : COMPARE(a->node, b->node);
}

void path_diff_find_places(struct path_diff *diff, const struct pairing *pairing)
{
    size_t pair_count = pairing->pairs.count;
    struct search search = {
        .diff = diff,
        .pairing = pairing,
        .tree = &diff->tree,
        .active = memory_zeroed(pair_count, sizeof(uint32_t)),
        .gathered = memory_zeroed(pair_count, sizeof(double)),
    };
    measure_movement(&search);
    for (struct tree_walk at = call_tree_walk(&diff->tree); at.node != PROFILE_NONE;
         call_tree_step(&diff->tree, &at)) {
        if (at.leaving)
            continue;
        if (search.movement[at.node] == 0) {
            at.leaving = true;
        } else if (is_wrapper(&search, at.node)) {
            add_place(&search, at.node, call_tree_self(&diff->tree, at.node), true);
        } else {
            add_subtree(&search, at.node);
            at.leaving = true;
        }
    }
    if (diff->places.count > 0)
        qsort(diff->places.items, diff->places.count, sizeof(struct diff_place), compare_places);
    free(search.movement);
    free(search.leads_to_name);
    free(search.active);
    free(search.gathered);
    map_free(&search.place_index);
    VECTOR_FREE(&search.heaviest);
}
