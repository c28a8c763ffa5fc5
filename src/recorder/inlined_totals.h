/* The inclusive cost of each inlined function, which merged paths no longer show where it lies in a
 * recursion. A function takes each cost that lies within it, unless a call above already did.
 * A zeroed one is empty. It belongs to one profile. */
#ifndef FINEGRIND_RECORDER_INLINED_TOTALS_H
#define FINEGRIND_RECORDER_INLINED_TOTALS_H

#include "profile/profile.h"
#include "recorder/spot_sums.h"

struct inlined_totals {
    struct map tidy_files, function_index, chain_index;
    VECTOR(struct profile_function) functions;
    VECTOR(struct inlined_chain) chains;
    VECTOR(struct inlined_call) calls;
    uint32_t reached;      /* the last call that a cost lay beneath */
    VECTOR(uint32_t) open; /* by function: how many calls up from that are in it */
    VECTOR(uint64_t) sums; /* likewise */
    size_t events;
};

/* The number, from 1, of the functions that an inlined frame in an object stands for. */
uint32_t inlined_totals_chain(struct inlined_totals *totals, struct profile *profile,
                              uint32_t object, uint32_t frame);

/* These take costs beneath an earlier call, or beneath 0. They are quickest in the order in which
 * the program ran. The first is for a call from within a chain, and returns its number. */
uint32_t inlined_totals_add_call(struct inlined_totals *totals, uint32_t above, uint32_t chain,
                                 const uint64_t *row);
void inlined_totals_add_parts(struct inlined_totals *totals, uint32_t above,
                              const struct spot_sums *parts);

/* Forgets the calls. `all` is what was looked through for costs. */
void inlined_totals_settle(struct inlined_totals *totals, struct profile *profile,
                           const uint64_t *all);

void inlined_totals_write(const struct inlined_totals *totals, struct profile *profile);
void inlined_totals_free(struct inlined_totals *totals);

#endif
