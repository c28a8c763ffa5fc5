/* Tells the user which objects could not be named, how much that matters, and what to do. */
#include "naming/naming.h"

#include "base/memory.h"
#include "naming/debian_package.h"
#include "profile/lacks.h"
#include "symbols/debuginfod.h"

#include <string.h>

enum {
    NOTABLE_PERCENT = 2,
    MOST_OBJECTS_NAMED = 4
};

struct shortfall {
    uint32_t object;
    double percent;
};

static int compare_largest_first(const void *left, const void *right)
{
    const struct shortfall *one = left;
    const struct shortfall *other = right;
    if (one->percent != other->percent)
        return one->percent < other->percent ? 1 : -1;
    return one->object < other->object ? -1 : 1;
}

/* For each object, the share of the first event that has no source line. */
static struct shortfall *measure(const struct profile *profile)
{
    struct shortfall *shortfalls = memory_zeroed(profile->objects.count, sizeof *shortfalls);
    double total = 0;
    for (size_t i = 0; i < profile->costs.count; i++) {
        const struct profile_cost *cost = &profile->costs.items[i];
        double value = (double)profile->cost_values.items[i * profile->events.count];
        total += value;
        if (cost->place.file == PROFILE_UNKNOWN)
            shortfalls[profile->functions.items[cost->function].object].percent += value;
    }
    for (uint32_t i = 0; i < profile->objects.count; i++)
        shortfalls[i] = (struct shortfall){i, total > 0 ? 100 * shortfalls[i].percent / total : 0};
    qsort(shortfalls, profile->objects.count, sizeof *shortfalls, compare_largest_first);
    return shortfalls;
}

static bool is_system_file(const char *path)
{
    return strncmp(path, "/lib", 4) == 0 || strncmp(path, "/bin/", 5) == 0 ||
           (strncmp(path, "/usr/", 5) == 0 && strncmp(path, "/usr/local/", 11) != 0);
}

static char *cure_for_system_file(const char *path)
{
    const char *package = debian_debug_package(path);
    const char *otherwise = debuginfod_is_configured() ? "" : " or set DEBUGINFOD_URLS";
    return package ? memory_format("install its debug package (%s)%s", package, otherwise)
                   : memory_format("install its debug package%s", otherwise);
}

static char *cure_for(const struct object_info *info)
{
    if (!info)
        return memory_copy_text(
            "its file is missing or unreadable, so give --sysroot or --debug-dir with a copy");
    if (info->refused_path)
        return memory_format(
            "%s is from another build, so give --debug-dir with the files of this one",
            info->refused_path);
    if (info->has_debug_info)
        return memory_copy_text(
            "that code was built without -g, or its debug information is damaged");
    if (is_system_file(info->path))
        return cure_for_system_file(info->path);
    return memory_copy_text(
        info->has_symbol_table
            ? "build it with -g"
            : "run `finegrind symbolize --debug-dir=DIR` with an unstripped copy in DIR");
}

static enum lack lack_of(const struct object_info *info)
{
    if (!info || info->function_count == 0)
        return LACKS_SYMBOLS;
    return info->has_symbol_table ? LACKS_LINES : LACKS_LOCAL_SYMBOLS;
}

static void advise_on(struct naming *naming, struct shortfall shortfall)
{
    struct profile *profile = naming_profile(naming);
    const struct object *object = naming_object(naming, shortfall.object);
    const struct object_info *info = object ? object_info(object) : NULL;
    bool has_id = info && *info->build_id;
    char *cure = cure_for(info);
    profile_warn(
        profile, "%s %.0f%% of the cost, in %s%s%s%s: %s", lack_phrases[lack_of(info)],
        shortfall.percent, profile_name(profile, profile->objects.items[shortfall.object].path),
        has_id ? " (build id " : "", has_id ? info->build_id : "", has_id ? ")" : "", cure);
    free(cure);
}

void naming_advise(struct naming *naming)
{
    struct profile *profile = naming_profile(naming);
    if (profile->events.count == 0)
        return;
    struct shortfall *shortfalls = measure(profile);
    size_t named = 0;
    size_t others = 0;
    double others_percent = 0;
    for (size_t i = 0; i < profile->objects.count && shortfalls[i].percent > 0; i++) {
        const char *path = profile_name(profile, profile->objects.items[shortfalls[i].object].path);
        /* "[vdso]", "[jit]" and the like are no files, and nothing would give them lines. */
        if (shortfalls[i].object == PROFILE_UNKNOWN || path[0] == '[')
            continue;
        if (shortfalls[i].percent >= NOTABLE_PERCENT && named++ < MOST_OBJECTS_NAMED) {
            advise_on(naming, shortfalls[i]);
        } else {
            others++;
            others_percent += shortfalls[i].percent;
        }
    }
    if (others_percent >= NOTABLE_PERCENT)
        profile_warn(profile, "%s %.0f%% of the cost, in %zu other object%s",
                     lack_phrases[LACKS_LINES], others_percent, others, others == 1 ? "" : "s");
    free(shortfalls);
}
