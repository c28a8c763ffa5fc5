/* Cost by source line or by instruction, with the calls and jumps made at each. */
#ifndef FINEGRIND_ANALYSIS_LISTING_H
#define FINEGRIND_ANALYSIS_LISTING_H

#include "analysis/analysis.h"

/* What tells one spot from another, which is also their order. */
enum listing_key {
    LISTING_BY_FILE,       /* file, line; summed over functions, and `function` is one of them */
    LISTING_BY_FUNCTION,   /* innermost function, file, line */
    LISTING_BY_INSTRUCTION /* real function, address */
};

struct listing_spot {
    struct profile_place place; /* its file is a name in the profile */
    uint32_t function;          /* in the analysis, as the key says */
    uint32_t innermost;         /* differs from `function` for an inlined instruction */
    uint32_t frame;             /* of an instruction: its whole chain of inlined functions */
    uint32_t first_call, call_count, first_jump, jump_count;
    uint32_t values; /* private */
};

/* In listings by line, the cost of an inlined function shows as a call at its call site. */
struct listing_call {
    uint32_t spot, callee;
    uint64_t count;
    bool recursive;  /* the cost may count nested rounds again, and is no share of the total */
    uint32_t values; /* private */
};

struct listing_jump {
    uint32_t spot;
    struct profile_place target;
    uint64_t executed, taken;
    bool conditional;
};

struct listing {
    size_t event_count;
    VECTOR(struct listing_spot) spots;
    VECTOR(struct listing_call) calls;
    VECTOR(struct listing_jump) jumps;
    VECTOR(cost_value) values;
};

/* `wanted` tells for each function of the analysis whether to list it; NULL lists all. An
 * instruction is listed if any function that it is inlined into is wanted. */
void listing_build(struct listing *listing, const struct analysis *analysis, enum listing_key key,
                   const bool *wanted);
void listing_free(struct listing *listing);

static inline const cost_value *listing_self(const struct listing *listing,
                                             const struct listing_spot *spot)
{
    return listing->values.items + spot->values * listing->event_count;
}

static inline const cost_value *listing_call_cost(const struct listing *listing,
                                                  const struct listing_call *call)
{
    return listing->values.items + call->values * listing->event_count;
}

#endif
