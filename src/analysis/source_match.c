#include "analysis/source_match.h"

#include "analysis/values.h"
#include "base/path.h"

static bool *find_used_files(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    bool *used = memory_zeroed(profile->names.count, sizeof *used);
    for (size_t i = 0; i < profile->costs.count; i++)
        if (analysis_counts_part(analysis, profile->costs.items[i].part))
            used[profile->costs.items[i].place.file] = true;
    for (size_t i = 0; i < profile->calls.count; i++)
        if (analysis_counts_part(analysis, profile->calls.items[i].part))
            used[profile->calls.items[i].place.file] = true;
    for (size_t i = 0; !analysis->options.hide_inlines && i < profile->inlines.count; i++)
        used[profile->inlines.items[i].call_file] = true;
    return used;
}

char *source_describe_unknown(const struct analysis *analysis, size_t event, double least_percent)
{
    const struct profile *profile = analysis->profile;
    cost_value *by_object = values_allocate(profile->objects.count, 1);
    cost_value unknown = 0;
    cost_value all = 0;
    uint32_t worst = PROFILE_UNKNOWN;
    for (size_t i = 0; i < profile->costs.count; i++) {
        const struct profile_cost *cost = &profile->costs.items[i];
        if (!analysis_counts_part(analysis, cost->part))
            continue;
        cost_value value = value_magnitude(profile_cost_values(profile, i)[event]);
        all += value;
        if (cost->place.file != PROFILE_UNKNOWN)
            continue;
        uint32_t object = profile->functions.items[cost->function].object;
        unknown += value;
        by_object[object] += value;
        worst = by_object[object] > by_object[worst] ? object : worst;
    }
    bool is_only = by_object[worst] == unknown;
    free(by_object);
    double share = unknown ? 100 * (double)unknown / (double)all : 0;
    if (share == 0 || share < least_percent)
        return NULL;
    int decimals = share < 0.1 ? 3 : 1;
    if (worst == PROFILE_UNKNOWN)
        return memory_format("%.*f%% of the cost has no debug information; build with -g, and do "
                             "not strip",
                             decimals, share);
    return memory_format("%.*f%% of the cost has no debug information, %s in %s; build that with "
                         "-g, and do not strip it",
                         decimals, share, is_only ? "all" : "mostly",
                         profile_name(profile, profile->objects.items[worst].path));
}

static bool explain_absence(const struct analysis *analysis, const char *path, const bool *used,
                            struct error *error)
{
    const struct profile *profile = analysis->profile;
    const char *base = path_suffix(path, 1);
    size_t stem = strcspn(base, ".");
    const char *similar = NULL;
    for (uint32_t name = 0; name < profile->names.count; name++)
        if (used[name] &&
            strncasecmp(path_suffix(profile_name(profile, name), 1), base, stem + 1) == 0)
            similar = profile_name(profile, name);
    char *unknown = source_describe_unknown(analysis, 0, 0);
    error_set(error,
              "the profile has no cost for %s: either none of its code ran, or it %s%s%s%s%s", path,
              unknown ? "lacks lines. " : "was built under another name", unknown ? unknown : "",
              similar ? ". The profile does have " : "", similar ? similar : "",
              unknown || similar ? "" : "; 'finegrind report --group-by=file' lists the files");
    free(unknown);
    return false;
}

bool source_match(const struct analysis *analysis, const char *path, name_list *files,
                  struct error *error)
{
    const struct profile *profile = analysis->profile;
    bool *used = find_used_files(analysis);
    char *real = realpath(path, NULL);
    char *given = path_tidy(path);
    size_t start = files->count;
    size_t best = 1;
    for (uint32_t name = PROFILE_UNKNOWN + 1; name < profile->names.count; name++) {
        if (!used[name])
            continue;
        char *recorded = path_tidy(profile_name(profile, name));
        size_t shared = path_shared_components(recorded, given);
        size_t shared_with_real = real ? path_shared_components(recorded, real) : 0;
        shared = shared_with_real > shared ? shared_with_real : shared;
        free(recorded);
        if (shared > best)
            files->count = start;
        if (shared >= best) {
            best = shared;
            VECTOR_PUSH(files, name);
        }
    }
    bool found = files->count > start || explain_absence(analysis, path, used, error);
    free(given);
    free(real);
    free(used);
    return found;
}
