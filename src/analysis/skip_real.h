/* The part of skip.h that moves the cost and the calls of real functions. Private to this folder.
 */
#ifndef FINEGRIND_ANALYSIS_SKIP_REAL_H
#define FINEGRIND_ANALYSIS_SKIP_REAL_H

#include "profile/profile.h"

/* `is_skipped` has an entry for each function of the profile. */
void skip_real_functions(struct profile *profile, const bool *is_skipped);

/* Gives each part of a profile without stacks those of its estimated tree. */
void skip_estimate_stacks(struct profile *profile);

/* Takes the functions' nodes out of the stacks. */
void skip_in_stacks(struct profile *profile, const bool *is_skipped);

#endif
