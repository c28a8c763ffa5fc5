/* A profile's stacks, from harvests to its rows. A zeroed one is empty. It belongs to one profile,
 * whose inlined frames it names as it goes. */
#ifndef FINEGRIND_RECORDER_TREE_STACKS_H
#define FINEGRIND_RECORDER_TREE_STACKS_H

#include "recorder/cheap_paths.h"
#include "recorder/conversion.h"
#include "recorder/inlined_totals.h"
#include "recorder/path_table.h"

struct generated_spot {
    uint64_t address, time;
};

/* Where a node's cost goes. Skipped code has its caller's path, and the spot of the call. */
struct position {
    uint32_t path, host_arc;
    uint32_t call; /* the nearest above from an inlined frame, as noted in the totals */
    bool is_merged;
};

struct block_spots {
    uint32_t block;
    uint64_t next_address;
    VECTOR(uint64_t) spots;
};

struct tree_stacks {
    struct path_table paths;
    VECTOR(struct generated_spot) generated;
    VECTOR(struct position) positions; /* room for a harvest's */
    struct cheap_paths cheap;
    struct inlined_totals inlined;
    /* What is worked out once. 0 is for not yet. */
    VECTOR(uint64_t) arc_spots;    /* plus one */
    VECTOR(uint32_t) first_shares; /* by exit */
    VECTOR(struct share) shares;
    VECTOR(uint64_t) site_spots; /* plus one */
    struct block_spots last_block;
};

void tree_stacks_add(struct tree_stacks *stacks, struct conversion *conversion,
                     const struct harvest *harvest);

/* The session's exits and sites are about to be reused. */
void tree_stacks_forget_exits(struct tree_stacks *stacks);

/* Adds the rows, and leaves the stacks empty. */
void tree_stacks_write(struct tree_stacks *stacks, struct conversion *conversion);

void tree_stacks_free(struct tree_stacks *stacks);

#endif
