#include "profile/producer.h"

#include "base/prefix.h"

bool producer_is_strict(const char *creator)
{
    static const char *const creators[] = {"callgrind-", "finegrind", "xtree-", NULL};
    return starts_with_any(creator, creators);
}

enum producer producer_of(const struct profile *profile)
{
    const char *creator = profile_name(profile, profile->creator);
    if (strcmp(creator, PRODUCER_GPROF_CREATOR) == 0)
        return PRODUCER_GPROF;
    if (producer_is_strict(creator) && profile->sampled)
        return PRODUCER_SAMPLER;
    if (profile_find_event(profile, "Ir") == PROFILE_NONE)
        return PRODUCER_OTHER;
    /* Cachegrind does not sign its files. */
    return profile->has_call_graph || profile->creator ? PRODUCER_CALLGRIND : PRODUCER_CACHEGRIND;
}
