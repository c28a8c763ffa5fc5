#include "formats/load.h"

#include "base/memory.h"
#include "formats/foreign/foreign.h"
#include "formats/loader.h"
#include "formats/perf/perf_data.h"
#include "profile/formula.h"
#include "profile/lacks.h"
#include "profile/select.h"
#include "profile/stack_limits.h"

#include <string.h>

/* A file belongs to the first format that knows its first bytes. Callgrind's has no sure mark, so
 * it takes the rest, and its reader words the refusal of what is no profile at all. */
static const struct {
    bool (*detect)(const struct input *input);
    bool (*read)(struct loader *loader, struct input *input);
} formats[] = {
    {gmon_detect, gmon_read},
    {perf_data_detect, perf_data_read},
    {pprof_detect, pprof_read},
    {gperftools_detect, gperftools_refuse},
    {cpuprofile_detect, cpuprofile_read},
    {massif_detect, massif_read},
    {perf_script_detect, perf_script_read},
    {folded_detect, folded_read},
};

static bool read_by_content(struct loader *loader, struct input *input)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!formats[i].detect(input))
            continue;
        /* Of these, only gprof counts calls. */
        mixture_count_calls_as(loader,
                               formats[i].read == gmon_read ? MEASURE_COUNTED : MEASURE_SAMPLED);
        return formats[i].read(loader, input);
    }
    return callgrind_read(loader, input);
}

bool profile_has_other_format(const char *path)
{
    struct input input;
    struct error error;
    bool found = false;
    char *inner = perf_data_in_folder(path);
    if (input_open(&input, inner ? inner : path, &error))
        for (size_t i = 0; i < COUNT_OF(formats) && !found; i++)
            found = formats[i].detect(&input);
    input_close(&input);
    free(inner);
    return found;
}

static const char *event_name(const struct profile *profile, size_t event)
{
    return profile_name(profile, profile->events.items[event].name);
}

/* What describes one dump does not describe a sum of several. */
static void generalise_first_part(struct loader *loader, struct profile_part other)
{
    struct profile *profile = loader->profile;
    struct profile_part *sum = &profile->parts.items[0];
    sum->number = 1;
    sum->trigger = PROFILE_UNKNOWN;
    sum->thread = sum->thread == other.thread ? sum->thread : 0;
    sum->pid = sum->pid == other.pid ? sum->pid : 0;
    if (loader->has_summed)
        return;
    loader->has_summed = true;
    size_t kept = 0;
    for (size_t i = 0; i < profile->descriptions.count; i++)
        if (strcmp(profile_name(profile, profile->descriptions.items[i].key), "Timerange") != 0)
            profile->descriptions.items[kept++] = profile->descriptions.items[i];
    profile->descriptions.count = kept;
}

uint32_t loader_add_part(struct loader *loader, struct profile_part part)
{
    struct profile *profile = loader->profile;
    if (loader->options->sum_parts && profile->parts.count) {
        generalise_first_part(loader, part);
        return 0;
    }
    VECTOR_PUSH(&profile->parts, part);
    return (uint32_t)profile->parts.count - 1;
}

bool loader_fail_by_overflow(struct loader *loader, const char *file)
{
    return error_set(
        loader->error,
        "%s: the counts sum to more than 63 bits; they are damaged, or too many files were summed",
        file);
}

bool loader_fail_by_events(struct loader *loader, const char *file)
{
    return error_set(loader->error, "%s: there are more events than the limit of %d; record fewer",
                     file, LOAD_EVENT_LIMIT);
}

/* These would end the name in a Callgrind file, or in --show. */
uint32_t loader_event_name(struct loader *loader, const char *text)
{
    char *word = memory_copy_text(*text ? text : "count");
    for (char *c = word; (c = strpbrk(c, " \t\r\n,:="));)
        *c = '_';
    return profile_intern_and_free(loader->profile, word);
}

bool loader_add_event(struct loader *loader, const char *file, struct profile_event event,
                      cost_value magnitude, uint32_t *column)
{
    struct profile *profile = loader->profile;
    *column = profile_add_event(profile, profile_name(profile, event.name));
    if (*column >= LOAD_EVENT_LIMIT)
        return loader_fail_by_events(loader, file);
    if (profile->events.items[*column].formula)
        return error_set(
            loader->error,
            "%s: an earlier file derives an event that this one records; read it alone", file);
    cost_value *sums[] = {loader->cost_magnitudes, loader->stack_magnitudes,
                          loader->split_magnitudes};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        if (__builtin_add_overflow(sums[i][*column], magnitude, &sums[i][*column]))
            return loader_fail_by_overflow(loader, file);
    loader->records_event[*column] = true;
    loader->has_costs |= magnitude != 0;
    if (event.long_name)
        profile->events.items[*column].long_name = event.long_name;
    return true;
}

/* Adds the magnitudes of one row. Returns the event that overflowed, or PROFILE_NONE. */
static uint32_t add_magnitudes(cost_value *sums, const cost_value *row, size_t events)
{
    for (uint32_t event = 0; event < events; event++)
        if (row[event] == INT64_MIN ||
            __builtin_add_overflow(sums[event], llabs(row[event]), &sums[event]))
            return event;
    return PROFILE_NONE;
}

/* Returns the name of an event for which some function's inclusive cost overflows, or NULL. */
static const char *find_inclusive_overflow(const struct profile *profile)
{
    size_t events = profile->events.count;
    cost_value all[LOAD_EVENT_LIMIT] = {0};
    uint32_t event = PROFILE_NONE;
    for (size_t row = 0; row < profile->costs.count && event == PROFILE_NONE; row++)
        event = add_magnitudes(all, profile_cost_values(profile, row), events);
    for (size_t row = 0; row < profile->calls.count && event == PROFILE_NONE; row++)
        event = add_magnitudes(all, profile_call_values(profile, row), events);
    if (event == PROFILE_NONE)
        return NULL;

    /* Nested calls count the same cost many times, so each function's sums may still fit. */
    cost_value *outgoing = memory_zeroed(profile->functions.count, events * sizeof *outgoing);
    cost_value *incoming = memory_zeroed(profile->functions.count, events * sizeof *incoming);
    event = PROFILE_NONE;
    for (size_t row = 0; row < profile->costs.count && event == PROFILE_NONE; row++)
        event = add_magnitudes(outgoing + profile->costs.items[row].function * events,
                               profile_cost_values(profile, row), events);
    for (size_t row = 0; row < profile->calls.count && event == PROFILE_NONE; row++) {
        const struct profile_call *call = &profile->calls.items[row];
        const cost_value *values = profile_call_values(profile, row);
        event = add_magnitudes(outgoing + call->caller * events, values, events);
        if (event == PROFILE_NONE)
            event = add_magnitudes(incoming + call->callee * events, values, events);
    }
    free(outgoing);
    free(incoming);
    return event == PROFILE_NONE ? NULL : event_name(profile, event);
}

static bool call_counts_overflow(const struct profile *profile)
{
    int64_t sum = 0;
    for (size_t row = 0; row < profile->calls.count; row++)
        if (__builtin_add_overflow(sum, profile->calls.items[row].count, &sum))
            return true;
    return false;
}

static bool evaluate_formulas(struct loader *loader, const char *name)
{
    struct profile *profile = loader->profile;
    for (uint32_t event = 0; event < profile->events.count; event++) {
        bool complete = true;
        struct error cause;
        if (profile->events.items[event].formula &&
            !formula_evaluate(profile, event, &complete, &cause))
            return error_set(loader->error, "%s: %s", name, cause.message);
        if (!complete)
            profile_warn(profile, "%s: the formula of %s names an unknown event, which counts as 0",
                         name, event_name(profile, event));
    }
    return true;
}

static bool finish(struct loader *loader, const char *name)
{
    struct profile *profile = loader->profile;
    mixture_finish(loader);
    callees_resolve(profile, &loader->callees);
    if (loader->lacks_stacks && profile->stacks.count) {
        profile_warn(profile, "only some of the cost has call stacks, so none are used; inclusive "
                              "cost comes from the call graph");
        profile_forget_rows(profile);
        VECTOR_FREE(&profile->splits);
        VECTOR_FREE(&profile->split_values);
        VECTOR_FREE(&profile->stacks);
        VECTOR_FREE(&profile->stack_values);
        profile->stacks_merged = profile->inlines_folded = false;
    }
    profile_lift_cold_calls(profile);
    stack_limits_warn(profile);
    lack_warn_of_heap(profile);
    if (!evaluate_formulas(loader, name))
        return false;
    const char *event = call_counts_overflow(profile) ? "calls" : find_inclusive_overflow(profile);
    return !event || error_set(loader->error,
                               "%s: a sum of %s over calls overflows 63 bits; the counts are "
                               "damaged, or too many files were summed",
                               name, event);
}

static bool load_file(struct loader *loader, const char *path, bool among_others)
{
    struct profile *profile = loader->profile;
    size_t parts_before = profile->parts.count;
    loader->has_calls = loader->has_costs = loader->has_samples = false;
    memset(loader->records_event, 0, sizeof loader->records_event);
    memset(loader->samples_event, 0, sizeof loader->samples_event);
    struct input input;
    char *inner = perf_data_in_folder(path);
    bool loaded = input_open(&input, inner ? inner : path, loader->error);
    /* Callgrind leaves an empty file beside those of the threads, and a pattern matches it too. */
    bool skipped = loaded && among_others && input.ended && !input.cut;
    if (skipped)
        profile_warn(profile, "%s is empty, and is left out", input.name);
    else if (loaded)
        loaded = read_by_content(loader, &input);
    for (size_t part = parts_before; loaded && part < profile->parts.count; part++)
        profile->parts.items[part].source = profile_intern(profile, input.name);
    if (loaded && !skipped)
        mixture_add_file(loader);
    input_close(&input);
    free(inner);
    return loaded;
}

static bool load_files(struct loader *loader, const char *const *paths, size_t count)
{
    struct error *error = loader->error;
    if (!count)
        return error_set(error, "no profile was named");
    for (size_t i = 0; i < count; i++)
        if (!load_file(loader, paths[i], count > 1))
            return false;
    if (!loader->profile->parts.count)
        return error_set(error, "all %zu files are empty; are the runs still going?", count);
    return finish(loader, count == 1 ? input_name(paths[0]) : "the sum of the files");
}

bool profile_load_files(struct profile *profile, const char *const *paths, size_t count,
                        const struct load_options *options, struct error *error)
{
    struct loader loader = {.profile = profile, .options = options, .error = error};
    bool loaded = load_files(&loader, paths, count);
    VECTOR_FREE(&loader.callees);
    VECTOR_FREE(&loader.mixture.other_counts);
    profile_forget_rows(profile);
    return loaded;
}

bool profile_load(struct profile *profile, const char *path, const struct load_options *options,
                  struct error *error)
{
    return profile_load_files(profile, &path, 1, options, error);
}
