/* Picks the places that explain a difference between two call trees.
 *
 * A node whose change lies mostly in a few large callees only wraps them, so the search goes on
 * below it. It stops where the change is the node's own, scatters over many small callees, or is
 * one piece of work. A change in proportion to a change in calls belongs to the topmost function
 * whose calls changed so. Functions in which many small paths meet are taken out first, so that
 * they do not hide what else their callers do. */
#include "analysis/diff/path_join.h"
#include "analysis/function_name.h"
#include "analysis/values.h"

#include <math.h>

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

/* The change that calls explain, as multiples of what they would at the old cost of a call. Less is
 * common, since first calls fill caches; more would hide a second cause. */
#define LEAST_BY_CALLS 0.5
#define MOST_BY_CALLS 1.1

/* What is known of a node and all below it, without what has been taken out. */
struct subtree {
    cost_value values[PATH_VALUE_COUNT];
    double movement;    /* how much change there is, of either sign */
    uint32_t driver;    /* the topmost node whose calls changed as this one's, or PROFILE_NONE */
    uint32_t place;     /* the node's own, or PROFILE_NONE */
    bool leads_to_name; /* a chain of dominant callees reaches a named function */
    bool is_taken;      /* it lies in a place already */
    bool has_taken;     /* some change below it does */
};

struct search {
    struct path_diff *diff;
    const struct call_tree *tree;
    const struct pairing *pairing;
    struct subtree *subtrees;
    double all; /* the movement of the whole tree */

    /* For each pair, within the subtree at hand. */
    uint32_t *active;
    double *gathered;
};

static bool is_named(const struct search *search, uint32_t pair)
{
    return !function_name_is_address(pairing_function(search->pairing, pair)->name);
}

static void measure_subtrees(struct search *search)
{
    const struct call_tree *tree = search->tree;
    struct subtree *subtrees = search->subtrees;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        uint32_t parent = tree->nodes.items[i].parent;
        struct subtree *subtree = &subtrees[i];
        subtree->is_taken |= parent != PROFILE_NONE && subtrees[parent].is_taken;
        for (int value = 0; value < PATH_VALUE_COUNT; value++)
            subtree->values[value] = subtree->is_taken ? 0 : call_tree_self(tree, i)[value];
        subtree->movement = (double)value_magnitude(subtree->values[PATH_CHANGE]);
        subtree->leads_to_name = false;
    }
    for (size_t i = tree->nodes.count; i-- > 0;) {
        uint32_t parent = tree->nodes.items[i].parent;
        if (parent == PROFILE_NONE)
            continue;
        values_add(subtrees[parent].values, subtrees[i].values, PATH_VALUE_COUNT);
        subtrees[parent].movement += subtrees[i].movement;
        subtrees[parent].has_taken |= subtrees[i].is_taken || subtrees[i].has_taken;
    }
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct call_tree_node node = tree->nodes.items[i];
        if (node.parent == PROFILE_NONE)
            continue;
        double share = is_named(search, tree->nodes.items[node.parent].function)
                           ? DOMINANT_SHARE
                           : DOMINANT_SHARE_OF_NAMELESS;
        if (subtrees[i].movement >= share * subtrees[node.parent].movement)
            subtrees[node.parent].leads_to_name =
                subtrees[i].leads_to_name || is_named(search, node.function);
    }
}

/* 0.1 for a tenth more calls; 0 unless both runs made some. */
static double growth_of_calls(const struct search *search, uint32_t node)
{
    const uint64_t *calls = search->diff->calls.items[node].count;
    if (!search->diff->has_calls || calls[SIDE_OLD] == 0 || calls[SIDE_NEW] == 0)
        return 0;
    return ((double)calls[SIDE_NEW] - (double)calls[SIDE_OLD]) / (double)calls[SIDE_OLD];
}

static uint32_t find_driver(const struct search *search, uint32_t node)
{
    struct call_tree_node links = search->tree->nodes.items[node];
    uint32_t above =
        links.parent == PROFILE_NONE ? PROFILE_NONE : search->subtrees[links.parent].driver;
    if (pairing_function(search->pairing, links.function)->inlined)
        return above;
    double growth = growth_of_calls(search, node);
    if (growth == 0)
        return PROFILE_NONE;
    bool is_alike = above != PROFILE_NONE &&
                    fabs(growth / growth_of_calls(search, above) - 1) <= MOST_BY_CALLS - 1;
    return is_alike ? above : node;
}

/* Whether some of a node's cost changed as its calls did. */
static bool is_in_proportion(const struct search *search, uint32_t node, const cost_value *values)
{
    uint32_t driver = search->subtrees[node].driver;
    if (driver == PROFILE_NONE || values[SIDE_OLD] == 0)
        return false;
    double multiple =
        (double)values[PATH_CHANGE] / ((double)values[SIDE_OLD] * growth_of_calls(search, driver));
    return multiple >= LEAST_BY_CALLS && multiple <= MOST_BY_CALLS;
}

static bool has_one_direction(const struct subtree *subtree)
{
    return (double)value_magnitude(subtree->values[PATH_CHANGE]) >=
           DOMINANT_SHARE * subtree->movement;
}

static bool follows_calls(const struct search *search, uint32_t node)
{
    const struct subtree *subtree = &search->subtrees[node];
    return is_in_proportion(search, node, subtree->values) && has_one_direction(subtree);
}

static bool is_large(const struct search *search, uint32_t node)
{
    return search->subtrees[node].movement >= LARGE_SHARE * search->all;
}

/* Work that was added or removed as a whole reads better as one row than as its parts. */
static bool is_one_piece(const struct search *search, uint32_t node)
{
    const struct subtree *subtree = &search->subtrees[node];
    double change = (double)value_magnitude(subtree->values[PATH_CHANGE]);
    return subtree->movement <= LARGEST_PIECE * search->all && has_one_direction(subtree) &&
           change >= CHANGED_SHARE * (double)value_magnitude(subtree->values[SIDE_OLD]) &&
           change >= CHANGED_SHARE * (double)value_magnitude(subtree->values[SIDE_NEW]);
}

static bool is_wrapper(const struct search *search, uint32_t node)
{
    const struct subtree *subtrees = search->subtrees;
    if (subtrees[node].leads_to_name || is_one_piece(search, node))
        return subtrees[node].leads_to_name;
    const struct call_tree_node *nodes = search->tree->nodes.items;
    double wrapped = 0;
    for (uint32_t child = nodes[node].first_child; child != PROFILE_NONE;
         child = nodes[child].next_sibling)
        if (is_large(search, child) ||
            (subtrees[child].driver == subtrees[node].driver && follows_calls(search, child)))
            wrapped += subtrees[child].movement;
    return wrapped >= WRAPPED_SHARE * subtrees[node].movement;
}

static bool ran_in_both(const struct search *search, uint32_t node)
{
    const cost_value *values = call_tree_inclusive(search->tree, node);
    return values[SIDE_OLD] != 0 && values[SIDE_NEW] != 0;
}

/* Adds some of the cost at or below a node to its place, or to its driver's if `by_calls`. */
static void add_place(struct search *search, uint32_t node, const cost_value *values, bool is_rest,
                      bool by_calls)
{
    if (values[PATH_CHANGE] == 0)
        return;
    struct path_diff *diff = search->diff;
    uint32_t owner = by_calls ? search->subtrees[node].driver : node;
    struct subtree *subtree = &search->subtrees[owner];
    if (subtree->place == PROFILE_NONE) {
        const uint64_t *calls = diff->calls.items[owner].count;
        subtree->place = (uint32_t)diff->places.count;
        VECTOR_PUSH(&diff->places,
                    (struct diff_place){.node = owner,
                                        .path_count = 1,
                                        .shared_callers = UINT32_MAX,
                                        .calls = {calls[SIDE_OLD], calls[SIDE_NEW]}});
    }
    struct diff_place *place = &diff->places.items[subtree->place];
    place->is_rest |= is_rest || owner != node || subtree->has_taken;
    place->change = value_sum(place->change, values[PATH_CHANGE]);
    if (by_calls)
        place->change_by_calls = value_sum(place->change_by_calls, values[PATH_CHANGE]);
    values_add(place->cost, values, SIDE_COUNT);
}

/* Whether a node is one of the small changes that may add up in its function. Sets `leaving` where
 * none lies below: there a change is explained already, or is part of new or removed work. */
static bool is_scattered_change(const struct search *search, struct tree_walk *at)
{
    const struct subtree *subtree = &search->subtrees[at->node];
    bool is_small = !is_large(search, at->node);
    if (subtree->movement == 0 || follows_calls(search, at->node)) {
        at->leaving = true;
        return is_small && subtree->movement > 0 && subtree->driver == at->node;
    }
    if (subtree->leads_to_name)
        return false;
    at->leaving = !ran_in_both(search, at->node) || (!is_small && is_one_piece(search, at->node));
    return is_small;
}

/* Makes places of the functions whose small changes, under many callers, are large together. */
static void take_shared_functions(struct search *search)
{
    const struct call_tree *tree = search->tree;
    double *changes = memory_zeroed(search->pairing->pairs.count, sizeof *changes);
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
         call_tree_step(tree, &at))
        if (!at.leaving && is_scattered_change(search, &at))
            changes[tree->nodes.items[at.node].function] +=
                (double)search->subtrees[at.node].values[PATH_CHANGE];
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
         call_tree_step(tree, &at)) {
        if (at.leaving || !is_scattered_change(search, &at) ||
            fabs(changes[tree->nodes.items[at.node].function]) < LARGE_SHARE * search->all)
            continue;
        struct subtree *subtree = &search->subtrees[at.node];
        add_place(search, at.node, subtree->values, false, follows_calls(search, at.node));
        subtree->is_taken = at.leaving = true;
    }
    free(changes);
    if (search->diff->places.count > 0)
        measure_subtrees(search);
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
            search->gathered[pair] += search->subtrees[at.node].movement;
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
    return most >= DOMINANT_SHARE * search->subtrees[top].movement ? best : PROFILE_NONE;
}

/* Adds a subtree in which the search stops. Its large callees are left to the search if
 * `without_large`; else the function in which its paths meet, if any, gets their change. */
static void add_subtree(struct search *search, uint32_t top, bool without_large)
{
    cost_value rest[PATH_VALUE_COUNT];
    memcpy(rest, search->subtrees[top].values, sizeof rest);
    bool stays_whole = is_large(search, top) && is_one_piece(search, top) &&
                       (rest[SIDE_OLD] == 0 || rest[SIDE_NEW] == 0);
    uint32_t meeting_point =
        stays_whole || without_large ? PROFILE_NONE : find_meeting_point(search, top);
    bool is_split = without_large || meeting_point != PROFILE_NONE;
    for (struct tree_walk at = {.node = top}; is_split && step_below(search, top, &at);) {
        if (at.leaving)
            continue;
        struct subtree *subtree = &search->subtrees[at.node];
        bool meets = search->tree->nodes.items[at.node].function == meeting_point;
        at.leaving = meets || without_large;
        if (meets)
            add_place(search, at.node, subtree->values, false,
                      subtree->driver == at.node && follows_calls(search, at.node));
        if (meets || (without_large && is_large(search, at.node)))
            for (int i = 0; i < PATH_VALUE_COUNT; i++)
                rest[i] = value_sum(rest[i], -subtree->values[i]);
        else if (without_large)
            subtree->is_taken = true;
    }
    add_place(search, top, rest, is_split, false);
}

static bool has_large_callee(const struct search *search, uint32_t node)
{
    const struct call_tree_node *nodes = search->tree->nodes.items;
    uint32_t child = nodes[node].first_child;
    while (child != PROFILE_NONE && !is_large(search, child))
        child = nodes[child].next_sibling;
    return child != PROFILE_NONE;
}

/* Returns whether the search goes on below the node. */
static bool visit(struct search *search, uint32_t node)
{
    const struct subtree *subtree = &search->subtrees[node];
    if (subtree->movement == 0 || subtree->is_taken)
        return false;
    if (follows_calls(search, node)) {
        add_place(search, node, subtree->values, false, true);
        return false;
    }
    if (is_wrapper(search, node)) {
        const cost_value *self = call_tree_self(search->tree, node);
        add_place(search, node, self, true, is_in_proportion(search, node, self));
        return true;
    }
    bool goes_on = !is_one_piece(search, node) && has_large_callee(search, node);
    add_subtree(search, node, goes_on);
    return goes_on;
}

void path_diff_find_places(struct path_diff *diff, const struct pairing *pairing)
{
    const struct call_tree *tree = &diff->tree;
    struct search search = {
        .diff = diff,
        .pairing = pairing,
        .tree = tree,
        .subtrees = memory_zeroed(tree->nodes.count, sizeof(struct subtree)),
        .active = memory_zeroed(pairing->pairs.count, sizeof(uint32_t)),
        .gathered = memory_zeroed(pairing->pairs.count, sizeof(double)),
    };
    for (uint32_t node = 0; node < tree->nodes.count; node++) {
        search.subtrees[node].driver = find_driver(&search, node);
        search.subtrees[node].place = PROFILE_NONE;
        search.all += (double)value_magnitude(call_tree_self(tree, node)[PATH_CHANGE]);
    }
    measure_subtrees(&search);
    take_shared_functions(&search);
    for (struct tree_walk at = call_tree_walk(tree); at.node != PROFILE_NONE;
         call_tree_step(tree, &at))
        at.leaving = at.leaving || !visit(&search, at.node);
    path_diff_join_places(diff, LARGE_SHARE * search.all);
    free(search.subtrees);
    free(search.active);
    free(search.gathered);
}
