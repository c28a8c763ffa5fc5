/* Which events of two profiles can be compared. What one side did not record is never taken for 0,
 * and that holds for the terms of a formula too. */
#ifndef FINEGRIND_ANALYSIS_DIFF_EVENT_MATCH_H
#define FINEGRIND_ANALYSIS_DIFF_EVENT_MATCH_H

#include "base/error.h"
#include "profile/profile.h"

/* Returns the event of `old` that counts the same as `event` of `new`. If there is none, returns
 * PROFILE_NONE and sets the cause, which calls the two "the old profile" and "the new profile". */
uint32_t event_match(const struct profile *old, const struct profile *new, uint32_t event,
                     struct error *cause);

#endif
