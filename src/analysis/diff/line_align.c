#include "analysis/diff/line_align.h"

#include "analysis/values.h"

#include <sys/param.h>

#define EDIT_PENALTY 1.0
#define MOVE_PENALTY 0.25 /* for a start at another shift than the usual one */

enum {
    WIDEST_BAND = 512,
    NARROWEST_BAND = 16,
    CELL_BUDGET = 1 << 20
};

/* The best alignment that ends with one pair. A cell is a place in the band. */
struct ending {
    double score;
    uint32_t cell;
};

struct search {
    const struct line_runs *runs;
    size_t band;
    uint32_t *previous;     /* for each cell, that of the pair before it */
    struct ending *by_new;  /* for each new position, the best that ends at or before it */
    size_t reached;         /* how many of those are set */
    struct map shift_index; /* into by_shift */
    VECTOR(struct ending) by_shift;
};

static const struct ending no_ending = {0, PROFILE_NONE};

static struct ending better(struct ending a, struct ending b)
{
    return b.score > a.score ? b : a;
}

static size_t band_start(const struct search *search, size_t old)
{
    const size_t *count = search->runs->count;
    size_t centre = (size_t)((uint64_t)old * count[SIDE_NEW] / count[SIDE_OLD]);
    return MIN(centre - MIN(centre, search->band / 2), count[SIDE_NEW] - search->band);
}

static struct ending *ending_at_shift(struct search *search, int64_t shift)
{
    uint32_t *slot = map_slot(&search->shift_index, (uint64_t)shift, 0);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)search->by_shift.count;
        VECTOR_PUSH(
            &search->by_shift,
            (struct ending){shift == search->runs->usual_shift ? MOVE_PENALTY : 0, PROFILE_NONE});
    }
    return &search->by_shift.items[*slot];
}

static void add_old_line(struct search *search, size_t old)
{
    const struct line_runs *runs = search->runs;
    size_t start = band_start(search, old);
    for (; search->reached < start + search->band; search->reached++)
        search->by_new[search->reached] =
            search->reached ? search->by_new[search->reached - 1] : no_ending;

    struct ending before = start ? search->by_new[start - 1] : no_ending; /* of earlier old lines */
    struct ending so_far = before;
    for (size_t new = start; new < start + search->band; new ++) {
        double likeness = runs->likeness(runs->context, old, new);
        if (likeness > 0) {
            struct ending *in_step = ending_at_shift(search, (int64_t)runs->lines[SIDE_NEW][new] -
                                                                 runs->lines[SIDE_OLD][old]);
            struct ending from =
                better(*in_step, (struct ending){before.score - EDIT_PENALTY, before.cell});
            *in_step = (struct ending){from.score + likeness,
                                       (uint32_t)(old * search->band + new - start)};
            search->previous[in_step->cell] = from.cell;
            so_far = better(so_far, *in_step);
        }
        before = search->by_new[new];
        search->by_new[new] = so_far = better(before, so_far);
    }
}

uint32_t *line_align(const struct line_runs *runs)
{
    size_t old_count = runs->count[SIDE_OLD], new_count = runs->count[SIDE_NEW];
    uint32_t *partners = indices_allocate(old_count);
    if (old_count == 0 || new_count == 0)
        return partners;
    size_t band = MAX(NARROWEST_BAND, MIN(WIDEST_BAND, CELL_BUDGET / old_count));
    struct search search = {.runs = runs,
                            .band = MIN(band, new_count),
                            .by_new = memory_zeroed(new_count, sizeof(struct ending))};
    search.previous = indices_allocate(old_count * search.band);
    for (size_t old = 0; old < old_count; old++)
        add_old_line(&search, old);
    for (uint32_t cell = search.by_new[search.reached - 1].cell; cell != PROFILE_NONE;
         cell = search.previous[cell]) {
        size_t old = cell / search.band;
        partners[old] = (uint32_t)(band_start(&search, old) + cell % search.band);
    }
    free(search.previous);
    free(search.by_new);
    map_free(&search.shift_index);
    VECTOR_FREE(&search.by_shift);
    return partners;
}
