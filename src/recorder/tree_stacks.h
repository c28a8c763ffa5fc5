/* A profile's stacks, from harvests to its rows. A zeroed one is empty. It belongs to one profile.
 */
#ifndef FINEGRIND_RECORDER_TREE_STACKS_H
#define FINEGRIND_RECORDER_TREE_STACKS_H

#include "recorder/cheap_paths.h"
#include "recorder/path_table.h"
#include "recorder/spots.h"

/* Where a node's cost goes. Skipped code has its caller's path, and the spot of the call. */
struct position {
    uint32_t path, host_arc;
    uint32_t call;         /* the nearest above from an inlined frame, as noted in the totals */
    uint32_t last_booking; /* plus one */
    bool is_merged;
};

struct tree_stacks {
    struct path_table paths;
    struct spots spots;
    struct cheap_paths cheap;
    /* Room for a harvest's: */
    VECTOR(struct position) positions;
    VECTOR(uint32_t) earlier_bookings; /* of the same node, plus one */
    struct spot_sums sums;
};

void tree_stacks_add(struct tree_stacks *stacks, struct conversion *conversion,
                     const struct harvest *harvest);

/* The session's exits and sites are about to be reused. */
void tree_stacks_forget_exits(struct tree_stacks *stacks);

/* Adds the rows, and leaves the stacks empty. */
void tree_stacks_write(struct tree_stacks *stacks, struct conversion *conversion);

void tree_stacks_free(struct tree_stacks *stacks);

#endif
