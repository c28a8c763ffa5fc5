/* Files of different kinds in one profile. Recorded and sampled ones that share no event stand side
 * by side: each has its own events, and the recorded ones give the call counts. */
#include "formats/loader.h"

void mixture_count_calls_as(struct loader *loader, enum measure measure)
{
    struct mixture *mixture = &loader->mixture;
    if (mixture->calls_hold == measure)
        return;
    mixture->calls_hold = measure;
    for (size_t row = 0; row < loader->profile->calls.count; row++) {
        if (row == mixture->other_counts.count)
            VECTOR_PUSH(&mixture->other_counts, 0);
        uint64_t other = mixture->other_counts.items[row];
        mixture->other_counts.items[row] = loader->profile->calls.items[row].count;
        loader->profile->calls.items[row].count = other;
    }
}

void mixture_add_file(struct loader *loader)
{
    struct mixture *mixture = &loader->mixture;
    bool has_measure[MEASURE_KINDS] = {false};
    for (size_t event = 0; event < loader->profile->events.count; event++) {
        enum measure measure =
            loader->has_samples || loader->samples_event[event] ? MEASURE_SAMPLED : MEASURE_COUNTED;
        mixture->files_by_event[event][measure] += loader->records_event[event];
        has_measure[measure] |= loader->records_event[event];
    }
    for (int measure = 0; measure < MEASURE_KINDS; measure++)
        mixture->files_by_measure[measure] += has_measure[measure];
    mixture->files++;
    mixture->with_cost += loader->has_costs;
    mixture->with_calls += loader->has_costs && loader->has_calls;
    loader->profile->has_call_graph |= loader->has_calls;
}

static bool stand_side_by_side(const struct loader *loader)
{
    const struct mixture *mixture = &loader->mixture;
    for (size_t event = 0; event < loader->profile->events.count; event++)
        if (mixture->files_by_event[event][MEASURE_COUNTED] &&
            mixture->files_by_event[event][MEASURE_SAMPLED])
            return false;
    return mixture->files_by_measure[MEASURE_COUNTED] && mixture->files_by_measure[MEASURE_SAMPLED];
}

static void settle_event(const struct loader *loader, size_t index, bool side_by_side)
{
    const struct mixture *mixture = &loader->mixture;
    const uint32_t *files = mixture->files_by_event[index];
    struct profile_event *event = &loader->profile->events.items[index];
    event->sampled = side_by_side && files[MEASURE_SAMPLED];
    uint32_t expected = !side_by_side    ? mixture->files
                        : event->sampled ? mixture->files_by_measure[MEASURE_SAMPLED]
                                         : mixture->files_by_measure[MEASURE_COUNTED];
    if (!event->formula && files[MEASURE_COUNTED] + files[MEASURE_SAMPLED] < expected)
        profile_warn(loader->profile, "only some of the files record %s; the others count as 0",
                     profile_name(loader->profile, event->name));
}

void mixture_finish(struct loader *loader)
{
    struct profile *profile = loader->profile;
    const struct mixture *mixture = &loader->mixture;
    bool side_by_side = stand_side_by_side(loader);
    for (size_t event = 0; event < profile->events.count; event++)
        settle_event(loader, event, side_by_side);
    if (mixture->with_calls && mixture->with_calls < mixture->with_cost)
        profile_warn(profile, "only some of the files have calls, so inclusive costs are too low");
    profile->sampled = !side_by_side && mixture->files_by_measure[MEASURE_SAMPLED];
    mixture_count_calls_as(loader, profile->sampled ? MEASURE_SAMPLED : MEASURE_COUNTED);
    if (!profile->sampled || !mixture->files_by_measure[MEASURE_COUNTED])
        return;
    profile_warn(profile, "sampled and exact profiles are summed; call counts are lost");
    for (size_t row = 0; row < mixture->other_counts.count; row++)
        profile->calls.items[row].count += mixture->other_counts.items[row];
}
