#include "analysis/diff/event_match.h"

#include "analysis/diff/pairing.h"
#include "base/memory.h"
#include "profile/formula.h"

static const char *event_name(const struct profile *profile, uint32_t event)
{
    return profile_name(profile, profile->events.items[event].name);
}

/* Never NULL: an event whose terms are all missing has no factor. */
static cost_value *factors_of(const struct profile *profile, uint32_t event)
{
    uint32_t formula = profile->events.items[event].formula;
    cost_value *factors = formula ? formula_factors(profile, profile_name(profile, formula)) : NULL;
    if (!factors) {
        factors = memory_zeroed(profile->events.count, sizeof *factors);
        factors[event] = !formula;
    }
    return factors;
}

/* Whether each term of one side's formula is in the other side's too. */
static bool terms_agree(const struct profile *const *profiles, cost_value *const *factors,
                        enum side side, const char *name, struct error *cause)
{
    enum side other = side == SIDE_OLD ? SIDE_NEW : SIDE_OLD;
    for (uint32_t term = 0; term < profiles[side]->events.count; term++) {
        if (factors[side][term] == 0)
            continue;
        const char *term_name = event_name(profiles[side], term);
        uint32_t twin = profile_find_event(profiles[other], term_name);
        if (twin == PROFILE_NONE)
            return error_set(cause, "%s needs %s, which is not recorded in the %s profile", name,
                             term_name, other == SIDE_OLD ? "old" : "new");
        if (factors[other][twin] != factors[side][term])
            return error_set(cause, "the two profiles define %s differently", name);
    }
    return true;
}

uint32_t event_match(const struct profile *old, const struct profile *new, uint32_t event,
                     struct error *cause)
{
    if (old == new)
        return event;
    const char *name = event_name(new, event);
    uint32_t twin = profile_find_event(old, name);
    if (twin == PROFILE_NONE) {
        error_set(cause, "%s is not recorded in the old profile", name);
        return PROFILE_NONE;
    }
    const struct profile *profiles[SIDE_COUNT] = {old, new};
    cost_value *factors[SIDE_COUNT] = {factors_of(old, twin), factors_of(new, event)};
    bool agree = terms_agree(profiles, factors, SIDE_NEW, name, cause) &&
                 terms_agree(profiles, factors, SIDE_OLD, name, cause);
    free(factors[SIDE_OLD]);
    free(factors[SIDE_NEW]);
    return agree ? twin : PROFILE_NONE;
}
