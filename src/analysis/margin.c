#include "analysis/margin.h"

#include <fnmatch.h>
#include <math.h>
#include <strings.h>

#define Z_95 1.96

static uint32_t samples_event(const struct profile *profile)
{
    for (uint32_t event = 0; event < profile->events.count; event++)
        if (profile_event_is_sampled(profile, event) &&
            strcasecmp(profile_name(profile, profile->events.items[event].name), "samples") == 0)
            return event;
    return PROFILE_NONE;
}

bool margin_is_known(const struct analysis *analysis)
{
    return samples_event(analysis->profile) != PROFILE_NONE;
}

bool margin_applies(const struct analysis *analysis, size_t event)
{
    return profile_event_is_sampled(analysis->profile, event) && margin_is_known(analysis);
}

static bool counts_own_samples(const struct profile *profile, size_t event)
{
    return event < profile->events.count &&
           fnmatch("*_samples", profile_name(profile, profile->events.items[event].name), 0) == 0;
}

double margin_sample_count(const struct analysis *analysis, size_t event)
{
    const struct profile *profile = analysis->profile;
    size_t own = counts_own_samples(profile, event) ? event : event + 1;
    bool has_own = counts_own_samples(profile, own) && event != samples_event(profile);
    size_t samples = has_own ? own : samples_event(profile);
    return samples == PROFILE_NONE ? 0 : fabs((double)analysis->totals[samples]);
}

/* Agresti and Coull's interval, which stays honest for a handful of samples. */
double margin_of_share(const struct analysis *analysis, size_t event, cost_value cost)
{
    double samples = margin_sample_count(analysis, event);
    if (samples == 0 || !margin_applies(analysis, event) || analysis->totals[event] == 0)
        return 0;
    double share = fmin(1, fabs((double)cost / (double)analysis->totals[event]));
    double widened = samples + Z_95 * Z_95;
    double centre = (share * samples + Z_95 * Z_95 / 2) / widened;
    return Z_95 * sqrt(centre * (1 - centre) / widened);
}

/* A count of samples is taken as Poisson. The one added keeps the margin of none above 0. */
double margin_of_cost(const struct analysis *analysis, size_t event, cost_value cost)
{
    double samples = margin_sample_count(analysis, event);
    if (samples == 0 || !margin_applies(analysis, event) || analysis->totals[event] == 0)
        return 0;
    double per_sample = fabs((double)analysis->totals[event]) / samples;
    return Z_95 * per_sample * sqrt(fabs((double)cost) / per_sample + 1);
}
