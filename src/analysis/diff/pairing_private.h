/* What pairing by name and pairing without names share. */
#ifndef FINEGRIND_ANALYSIS_DIFF_PAIRING_PRIVATE_H
#define FINEGRIND_ANALYSIS_DIFF_PAIRING_PRIVATE_H

#include "analysis/diff/pairing.h"

/* Functions with equal keys are taken for the same. A key whose place is 0 pairs with nothing. */
struct pairing_key {
    uint64_t name, place;
};

/* Pairs the functions whose key is unique among those still single, on both sides. */
void pairing_add_unique(struct pairing *pairing, struct pairing_key *const keys[SIDE_COUNT]);

/* `keys` is room for one key for each function. */
void pairing_add_nameless(struct pairing *pairing, struct pairing_key *const keys[SIDE_COUNT]);

/* A hash by which libz.so.1.2 is libz.so.1.3, and the program is the program whatever its name. */
uint64_t pairing_object_stem(const char *path);

/* The "+0x3a40" of "libz.so.1+0x3a40", or else the whole name. */
const char *pairing_offset_in(const char *name);

#endif
