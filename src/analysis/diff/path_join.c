#include "analysis/diff/path_join.h"

#include "analysis/values.h"

/* A path stands out with more than this share of its function's change, so two at most do. */
#define OUTSTANDING_SHARE 0.35

enum {
    MOST_SHARED_CALLERS = 64 /* more than a row has room for */
};

static double size_of(const struct diff_place *place)
{
    return (double)value_magnitude(place->change);
}

/* The function and the direction. */
static size_t group_of(const struct call_tree *tree, const struct diff_place *place)
{
    return 2 * (size_t)tree->nodes.items[place->node].function + (place->change > 0);
}

static int compare_places(const void *left, const void *right)
{
    const struct diff_place *a = left, *b = right;
    int order = COMPARE(value_magnitude(b->change), value_magnitude(a->change));
    return order ? order : COMPARE(a->node, b->node);
}

static void sort_places(struct path_diff *diff)
{
    if (diff->places.count > 0)
        qsort(diff->places.items, diff->places.count, sizeof(struct diff_place), compare_places);
}

static void join(const struct call_tree *tree, struct diff_place *place,
                 const struct diff_place *lighter)
{
    uint32_t most = place->path_count == 1 ? MOST_SHARED_CALLERS : place->shared_callers;
    place->shared_callers = path_diff_shared_callers(tree, place->node, lighter->node, most);
    place->path_count++;
    place->change = value_sum(place->change, lighter->change);
    place->change_by_calls = value_sum(place->change_by_calls, lighter->change_by_calls);
    values_add(place->cost, lighter->cost, SIDE_COUNT);
    for (int side = 0; side < SIDE_COUNT; side++)
        place->calls[side] += lighter->calls[side];
}

void path_diff_join_places(struct path_diff *diff, double large)
{
    sort_places(diff);
    struct diff_place *places = diff->places.items;
    size_t group_count = 0;
    for (size_t i = 0; i < diff->places.count; i++)
        if (group_of(&diff->tree, &places[i]) >= group_count)
            group_count = group_of(&diff->tree, &places[i]) + 1;
    double *sizes = memory_zeroed(group_count, sizeof *sizes);
    for (size_t i = 0; i < diff->places.count; i++)
        sizes[group_of(&diff->tree, &places[i])] += size_of(&places[i]);

    uint32_t *joined = indices_allocate(group_count);
    uint32_t kept = 0;
    for (size_t i = 0; i < diff->places.count && places[i].change != 0; i++) {
        size_t group = group_of(&diff->tree, &places[i]);
        if (joined[group] != PROFILE_NONE) {
            join(&diff->tree, &places[joined[group]], &places[i]);
            continue;
        }
        if (size_of(&places[i]) < large || size_of(&places[i]) <= OUTSTANDING_SHARE * sizes[group])
            joined[group] = kept;
        places[kept++] = places[i];
    }
    diff->places.count = kept;
    sort_places(diff);
    free(joined);
    free(sizes);
}
