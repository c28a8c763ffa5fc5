/* The geometries of the simulated caches: checking those that a user gives, and finding the rest.
 */
#ifndef FINEGRIND_PROCESS_CACHES_H
#define FINEGRIND_PROCESS_CACHES_H

#include "base/error.h"
#include "protocol/layout.h"

struct caches {
    struct cache_geometry i1, d1, ll;
};

/* Reads "size,ways,line" and refuses what cannot be simulated. */
bool caches_parse(const char *text, struct cache_geometry *cache, struct error *error);

/* As Valgrind does: lowers a number of sets that is no power of two, and adds ways to keep about
 * the same size. */
struct cache_geometry caches_round(struct cache_geometry cache);

/* Fills in each cache whose size is 0: with this machine's, or `as_valgrind` with what Valgrind
 * makes of CPUID. Under `repeatable`, and where the kernel tells nothing, it is a Haswell's. */
void caches_complete(struct recording_settings *settings, bool as_valgrind);

/* As in "32 KB 8-way". The caller frees it. */
char *caches_describe(struct cache_geometry cache);

#endif
