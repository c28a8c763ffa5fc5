/* What differed between two recordings besides the program, and so may pass for a change in it. */
#ifndef FINEGRIND_ANALYSIS_DIFF_CONDITIONS_H
#define FINEGRIND_ANALYSIS_DIFF_CONDITIONS_H

#include "profile/profile.h"

/* Adds a warning to `new` for the settings and simulated caches that differ, and one for the shared
 * libraries. What a producer does not state is not compared. */
void conditions_compare(const struct profile *old, struct profile *new);

#endif
