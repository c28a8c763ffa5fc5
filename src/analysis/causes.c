#include "analysis/causes.h"

#include "analysis/values.h"

static const struct {
    const char *event, *word;
} names[CAUSES] = {
    {"CyBase", "throughput"}, {"CyDep", "dependence"}, {"CyBranch", "misprediction"},
    {"CyFetch", "fetch"},     {"CyL2", "L2"},          {"CyL3", "L3"},
    {"CyMem", "memory"},      {"CyTLB", "TLB"},
};

bool causes_find(struct causes *causes, const struct profile *profile, uint32_t event)
{
    bool found =
        strcmp(profile_name(profile, profile->events.items[event].name), CAUSES_EVENT) == 0;
    for (size_t i = 0; found && i < CAUSES; i++) {
        causes->events[i] = profile_find_event(profile, names[i].event);
        found = causes->events[i] != PROFILE_NONE;
    }
    return found;
}

const char *causes_word(const struct causes *causes, uint32_t event)
{
    for (size_t i = 0; i < CAUSES; i++)
        if (causes->events[i] == event)
            return names[i].word;
    return NULL;
}

void causes_rank(struct cause_amount ranked[CAUSES], const struct causes *causes,
                 const cost_value *values, const struct causes *old, const cost_value *old_values)
{
    for (size_t i = 0; i < CAUSES; i++) {
        cost_value amount = value_sum(values ? values[causes->events[i]] : 0,
                                      old_values ? -old_values[old->events[i]] : 0);
        size_t at = i;
        for (; at > 0 && value_magnitude(ranked[at - 1].amount) < value_magnitude(amount); at--)
            ranked[at] = ranked[at - 1];
        ranked[at] = (struct cause_amount){names[i].word, amount};
    }
}
