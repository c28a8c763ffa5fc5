#include "output/digest.h"

#include "base/memory.h"
#include "profile/lacks.h"

static uint32_t copy_name(struct profile *to, const struct profile *from, uint32_t name)
{
    return profile_intern(to, profile_name(from, name));
}

static struct profile_cost copy_owner(struct profile *summary, const struct profile *profile,
                                      size_t owner)
{
    if (owner >= profile->functions.count) {
        struct profile_inline frame = profile->inlines.items[owner - profile->functions.count];
        frame = (struct profile_inline){.name = copy_name(summary, profile, frame.name),
                                        .file = copy_name(summary, profile, frame.file),
                                        .parent = PROFILE_NONE};
        return (struct profile_cost){
            .function = profile_add_function(summary, (struct profile_function){0}),
            .inlined = profile_add_inline(summary, frame)};
    }
    struct profile_function function = profile->functions.items[owner];
    uint32_t path = profile->objects.items[function.object].path;
    function.name = copy_name(summary, profile, function.name);
    function.file = copy_name(summary, profile, function.file);
    function.object = profile_add_object(summary, copy_name(summary, profile, path));
    return (struct profile_cost){.function = profile_add_function(summary, function),
                                 .inlined = PROFILE_NONE};
}

void digest_add_functions(struct digest *digest, const struct profile *profile)
{
    struct profile *summary = &digest->summary;
    size_t owners = profile_owner_count(profile);
    size_t events = summary->events.count;
    uint32_t *rows = memory_zeroed(owners, sizeof *rows); /* in the summary, plus one */
    for (size_t row = 0; row < profile->costs.count; row++) {
        size_t owner = profile_cost_owner(profile, row);
        if (!rows[owner]) {
            struct profile_cost key = copy_owner(summary, profile, owner);
            rows[owner] = 1 + profile_cost_row(summary, &key);
        }
        for (size_t event = 0; event < events; event++)
            profile_cost_values(summary, rows[owner] - 1)[event] +=
                profile_cost_values(profile, row)[event];
    }
    free(rows);
}

void digest_add_totals(struct digest *digest, const struct profile *profile,
                       const struct recording_settings *settings)
{
    cost_value sums[EVENT_LIMIT + 1] = {0};
    for (size_t row = 0; row < profile->costs.count; row++)
        for (size_t column = 0; column < settings->event_count; column++)
            sums[column] += profile_cost_values(profile, row)[column];
    for (int event = 0; event < EVENT_LIMIT; event++)
        digest->totals[event] += sums[settings->column[event]];

    /* Each dump advises anew, with percentages of its own: keep the advice of the weightiest. */
    struct profile *summary = &digest->summary;
    if (sums[0] >= digest->weightiest) {
        digest->weightiest = sums[0];
        summary->warnings.count = 0;
        for (size_t i = 0; i < profile->warnings.count; i++)
            profile_warn(summary, "%s", profile_name(profile, profile->warnings.items[i]));
    }
    for (size_t i = 0; i < profile->descriptions.count; i++) {
        struct profile_note note = profile->descriptions.items[i];
        VECTOR_PUSH(&summary->descriptions,
                    (struct profile_note){copy_name(summary, profile, note.key),
                                          copy_name(summary, profile, note.value), 0});
    }
    lack_warn_of_heap(summary);
}
