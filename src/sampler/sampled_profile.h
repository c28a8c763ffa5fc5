/* Turns the tree of sampled addresses into a profile. */
#ifndef FINEGRIND_SAMPLER_SAMPLED_PROFILE_H
#define FINEGRIND_SAMPLER_SAMPLED_PROFILE_H

#include "profile/profile.h"
#include "sampler/samples.h"

/* The profile has its events: `samples_column` takes the samples, and the other one, if there is
 * one, their `extra`. Adds the rows, advice on missing names, and a copy of `part` for all threads
 * or for each. Returns the number of samples whose stacks were cut short. */
int64_t sampled_profile_fill(struct profile *profile, struct samples *samples,
                             size_t samples_column, struct profile_part part);

#endif
