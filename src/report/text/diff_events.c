/* Which events a comparison shows to people who did not choose. */
#include "analysis/values.h"
#include "report/text/diff.h"

#include <math.h>

static bool has_changed(const struct comparison *comparison, size_t position)
{
    const struct pairing *pairing = &comparison->pairing;
    for (size_t pair = 0; pair < pairing->pairs.count; pair++) {
        const cost_value *self[SIDE_COUNT] = {0};
        for (int side = 0; side < SIDE_COUNT; side++)
            if (pairing->pairs.items[pair].function[side] != PROFILE_NONE)
                self[side] = analysis_self(pairing->analysis[side],
                                           pairing->pairs.items[pair].function[side]);
        if (comparison_change(comparison, position, self[SIDE_OLD], self[SIDE_NEW]).change != 0)
            return true;
    }
    return false;
}

static double growth_of(const struct comparison *comparison, size_t position)
{
    struct change total = comparison_total(comparison, position);
    return fabs((double)total.change) / fmax(1, fabs((double)total.cost[SIDE_OLD]));
}

static int compare_growth(const void *left, const void *right, void *comparison)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = COMPARE(growth_of(comparison, b), growth_of(comparison, a));
    return order ? order : COMPARE(a, b);
}

void diff_keep_changed_events(struct comparison *comparison, struct changed_events *changed)
{
    const struct view *view = comparison->views[SIDE_NEW];
    VECTOR(size_t) positions = {0};
    for (size_t i = 0; i < view->event_count; i++)
        if (has_changed(comparison, i))
            VECTOR_PUSH(&positions, i);
        else
            VECTOR_PUSH(&changed->unchanged, view_event_name(view, i));
    if (positions.count == 0) {
        VECTOR_PUSH(&positions, 0);
        changed->unchanged.count = view->event_count > 1 ? view->event_count : 0;
    }
    qsort_r(positions.items + 1, positions.count - 1, sizeof(size_t), compare_growth, comparison);
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < positions.count; i++)
            VECTOR_PUSH(&changed->events[side],
                        comparison->views[side]->events[positions.items[i]]);
        changed->views[side] = *comparison->views[side];
        changed->views[side].events = changed->events[side].items;
        changed->views[side].event_count = positions.count;
        comparison->views[side] = &changed->views[side];
    }
    VECTOR_FREE(&positions);
}

void changed_events_free(struct changed_events *changed)
{
    VECTOR_FREE(&changed->events[SIDE_OLD]);
    VECTOR_FREE(&changed->events[SIDE_NEW]);
    VECTOR_FREE(&changed->unchanged);
}
