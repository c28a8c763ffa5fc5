/* Which kind of tool wrote a profile, so that advice is about that tool. */
#ifndef FINEGRIND_PROFILE_PRODUCER_H
#define FINEGRIND_PROFILE_PRODUCER_H

#include "profile/profile.h"

#define PRODUCER_GPROF_CREATOR "gprof"

enum producer {
    PRODUCER_OTHER,
    PRODUCER_CALLGRIND, /* or `record`, which takes the same options */
    PRODUCER_CACHEGRIND,
    PRODUCER_SAMPLER, /* our own */
    PRODUCER_GPROF
};

enum producer producer_of(const struct profile *profile);

/* Whether a `creator:` line is Valgrind's or ours. Those keep to the letter of the format. */
bool producer_is_strict(const char *creator);

#endif
