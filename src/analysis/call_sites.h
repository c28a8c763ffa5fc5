/* Tells the call sites of recorded stacks apart.
 *
 * A stack node gives its call's address only if it was always the same. Any other node is shared
 * among the sites at which its parent calls its function, in proportion to their cost over the
 * whole run. Each path of functions keeps exactly its cost. */
#ifndef FINEGRIND_ANALYSIS_CALL_SITES_H
#define FINEGRIND_ANALYSIS_CALL_SITES_H

#include "profile/profile.h"

/* Replaces the stacks, whose counts of calls are lost. Returns for each new node its call row, or
 * PROFILE_NONE, to be freed. Load the profile with addresses, and fold contexts while loading. */
uint32_t *call_sites_split_stacks(struct profile *profile);

#endif
