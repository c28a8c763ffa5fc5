#include "analysis/margin.h"

#include <math.h>
#include <strings.h>

#define Z_95 1.96

double margin_sample_count(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    if (!profile->sampled)
        return 0;
    for (size_t event = 0; event < analysis->event_count; event++)
        if (strcasecmp(profile_name(profile, profile->events.items[event].name), "samples") == 0)
            return fabs((double)analysis->totals[event]);
    return fabs((double)analysis->totals[0]);
}

/* Agresti and Coull's interval, which stays honest for a handful of samples. */
double margin_of_share(const struct analysis *analysis, size_t event, cost_value cost)
{
    double samples = margin_sample_count(analysis);
    if (samples == 0 || analysis->totals[event] == 0)
        return 0;
    double share = fmin(1, fabs((double)cost / (double)analysis->totals[event]));
    double widened = samples + Z_95 * Z_95;
    double centre = (share * samples + Z_95 * Z_95 / 2) / widened;
    return Z_95 * sqrt(centre * (1 - centre) / widened);
}

/* A count of samples is taken as Poisson. The one added keeps the margin of none above 0. */
double margin_of_cost(const struct analysis *analysis, size_t event, cost_value cost)
{
    double samples = margin_sample_count(analysis);
    if (samples == 0 || analysis->totals[event] == 0)
        return 0;
    double per_sample = fabs((double)analysis->totals[event]) / samples;
    return Z_95 * per_sample * sqrt(fabs((double)cost) / per_sample + 1);
}
