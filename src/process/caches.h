/* The geometries of the simulated caches: checking those that a user gives, and finding the rest.
 */
#ifndef FINEGRIND_PROCESS_CACHES_H
#define FINEGRIND_PROCESS_CACHES_H

#include "base/error.h"
#include "protocol/layout.h"

/* Reads "size,ways,line" and refuses what cannot be simulated. */
bool caches_parse(const char *text, struct cache_geometry *cache, struct error *error);

/* Lowers a number of sets that is no power of two, and adds ways to keep about the same size. */
struct cache_geometry caches_round(struct cache_geometry cache);

/* Fills in each cache whose size is 0: from this machine's CPUID, with the results that Valgrind
 * gets from it, or under `repeatable` with those of the Haswell that programs see. */
void caches_complete(struct recording_settings *settings);

#endif
