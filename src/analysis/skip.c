#include "analysis/skip.h"

#include "analysis/function_name.h"
#include "analysis/skip_real.h"
#include "analysis/values.h"
#include "base/wildcard.h"

struct matcher {
    const struct profile *profile;
    struct patterns patterns;
    bool *is_used;            /* for each pattern */
    bool *is_known, *matches; /* for each name */
};

static bool matches(const struct matcher *matcher, uint32_t name)
{
    if (matcher->is_known[name])
        return matcher->matches[name];
    const char *whole = profile_name(matcher->profile, name);
    struct name_span span = function_name_bare(whole);
    char *bare = memory_format("%.*s", (int)span.length, whole + span.start);
    for (size_t i = 0; i < matcher->patterns.count; i++)
        if (wildcard_match(matcher->patterns.items[i], whole) ||
            wildcard_match(matcher->patterns.items[i], bare))
            matcher->is_used[i] = matcher->matches[name] = true;
    free(bare);
    matcher->is_known[name] = true;
    return matcher->matches[name];
}

static void remap(uint32_t *frame, const uint32_t *new_frames)
{
    if (*frame != PROFILE_NONE)
        *frame = new_frames[*frame];
}

/* Code of a skipped frame moves to the line that calls it. */
static void move_place(struct profile_place *place, uint32_t frame,
                       const struct profile_place *sites)
{
    if (frame != PROFILE_NONE && sites[frame].file != PROFILE_NONE)
        *place = (struct profile_place){place->address, sites[frame].file, sites[frame].line};
}

static void skip_inlined(struct profile *profile, const struct matcher *matcher)
{
    size_t count = profile->inlines.count;
    uint32_t *new_frames = indices_allocate(count);
    struct profile_place *sites = memory_zeroed(count, sizeof *sites); /* of skipped frames */
    for (size_t i = 0; i < count; i++) {
        struct profile_inline frame = profile->inlines.items[i];
        struct profile_place site = {.file = frame.call_file, .line = frame.call_line};
        move_place(&site, frame.parent, sites);
        remap(&frame.parent, new_frames);
        frame.call_file = site.file;
        frame.call_line = site.line;
        bool is_skipped = matches(matcher, frame.name);
        new_frames[i] = is_skipped ? frame.parent : profile_add_inline(profile, frame);
        sites[i] = is_skipped ? site : (struct profile_place){.file = PROFILE_NONE};
    }
    for (size_t row = 0; row < profile->costs.count + profile->accesses.count; row++) {
        struct profile_cost *cost = row < profile->costs.count
                                        ? &profile->costs.items[row]
                                        : &profile->accesses.items[row - profile->costs.count].at;
        move_place(&cost->place, cost->inlined, sites);
        remap(&cost->inlined, new_frames);
    }
    for (size_t row = 0; row < profile->calls.count; row++) {
        move_place(&profile->calls.items[row].place, profile->calls.items[row].inlined, sites);
        remap(&profile->calls.items[row].inlined, new_frames);
    }
    for (size_t row = 0; row < profile->stacks.count; row++)
        remap(&profile->stacks.items[row].call_inlined, new_frames);
    for (size_t row = 0; row < profile->splits.count; row++)
        remap(&profile->splits.items[row].inlined, new_frames);
    free(sites);
    free(new_frames);
}

void skip_functions(struct profile *profile, struct patterns patterns)
{
    struct matcher matcher = {profile, patterns, memory_zeroed(patterns.count, sizeof(bool)),
                              memory_zeroed(profile->names.count, sizeof(bool)),
                              memory_zeroed(profile->names.count, sizeof(bool))};
    profile_forget_rows(profile);
    skip_inlined(profile, &matcher);
    bool *is_skipped = memory_zeroed(profile->functions.count, sizeof *is_skipped);
    bool any = false;
    for (size_t i = 0; i < profile->functions.count; i++)
        any |= is_skipped[i] = matches(&matcher, profile->functions.items[i].name);
    if (any)
        profile->totals.count = profile->total_values.count = 0;
    if (any && profile->calls.count == 0)
        profile_warn(profile,
                     "--fn-skip needs callers to give the cost to, and there are no calls");
    else if (any)
        skip_real_functions(profile, is_skipped);
    if (any && profile->accesses.count)
        profile_warn(profile, "--fn-skip moves only inlined functions' accesses to data; the "
                              "others stay with the function that made them");
    for (size_t i = 0; i < patterns.count; i++)
        if (!matcher.is_used[i])
            profile_warn(profile, "no function matches --fn-skip=%s; * and ? are wild",
                         patterns.items[i]);
    free(is_skipped);
    free(matcher.matches);
    free(matcher.is_known);
    free(matcher.is_used);
}
