/* Compares two call trees, and names the few places that explain the difference.
 *
 * Paths that both runs have are subtracted. Work that only moved, so that its path starts
 * differently but ends alike, cancels too, longest ending first. What is left adds up to the
 * difference of the totals exactly. Time is linear in the trees. */
#ifndef FINEGRIND_ANALYSIS_PATH_DIFF_H
#define FINEGRIND_ANALYSIS_PATH_DIFF_H

#include "analysis/call_tree.h"
#include "analysis/pairing.h"

/* A function, and the change below it on some of its paths. No cost is in two places. */
struct diff_place {
    uint32_t node; /* its path with the largest change */
    uint32_t path_count;
    cost_value change;
    cost_value cost[SIDE_COUNT]; /* on those paths, before anything cancelled */
    bool is_rest;                /* other places lie below it; this is what they leave */
};

enum {
    PATH_CHANGE = SIDE_COUNT, /* the values of a node are old cost, new cost, and this */
    PATH_VALUE_COUNT
};

struct path_diff {
    struct call_tree tree;            /* its functions are pairs */
    VECTOR(struct diff_place) places; /* largest first */
};

/* `events` gives the event to compare on each side. */
void path_diff_build(struct path_diff *diff, const struct pairing *pairing,
                     const uint32_t events[SIDE_COUNT]);
void path_diff_free(struct path_diff *diff);

/* Fills the places from the tree. */
void path_diff_find_places(struct path_diff *diff, const struct pairing *pairing);

#endif
