/* Turns the tree of sampled addresses into a profile. */
#ifndef FINEGRIND_STACKS_SAMPLED_PROFILE_H
#define FINEGRIND_STACKS_SAMPLED_PROFILE_H

#include "profile/profile.h"
#include "stacks/stacks.h"

/* The events of the profile that take the two counts of a sampled event. */
struct sampled_columns {
    uint32_t samples, extra; /* or PROFILE_NONE */
};

struct sampled_profile_options {
    const struct sampled_columns *columns; /* for each event that the stacks were added for */
    size_t event_count;
    struct profile_part part; /* each program or thread gets a copy */
    bool into_first_part;     /* ... or all go into the one that the profile has */
    bool programs_as_roots;   /* each stack stands under a frame with its program's name */
    bool skip_addresses, skip_lines, skip_stacks;
};

/* Adds the rows, and advice on missing names. Returns the number of samples whose stacks were cut
 * short. */
int64_t sampled_profile_fill(struct profile *profile, struct stacks *stacks,
                             const struct sampled_profile_options *options);

#endif
