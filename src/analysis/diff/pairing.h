/* Pairs the functions of two analyses, whatever happened to build folders, addresses, the program's
 * file name, symbol hashes and the compiler's clone suffixes. So is a function whose signature
 * changed, if no other of its name is left single. Functions without a name whose addresses have
 * moved are paired by their cost and their neighbours in the call graph, and among equals by their
 * order. Every comparison starts here. */
#ifndef FINEGRIND_ANALYSIS_DIFF_PAIRING_H
#define FINEGRIND_ANALYSIS_DIFF_PAIRING_H

#include "analysis/analysis.h"

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT
};

/* PROFILE_NONE on the side that lacks the function. */
struct function_pair {
    uint32_t function[SIDE_COUNT];
};

struct pairing {
    const struct analysis *analysis[SIDE_COUNT];
    VECTOR(struct function_pair) pairs; /* every function of either side is in exactly one */
    uint32_t *pair_of[SIDE_COUNT];      /* for each function of that side */
};

void pairing_build(struct pairing *pairing, const struct analysis *old, const struct analysis *new);
void pairing_free(struct pairing *pairing);

/* The pair's new function, or the old one if it is gone. */
const struct analysis_function *pairing_function(const struct pairing *pairing, uint32_t pair);

#endif
