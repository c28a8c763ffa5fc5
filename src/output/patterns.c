#include "output/patterns.h"

#include "base/memory.h"
#include "base/wildcard.h"

/* The option of a pattern whose function must show in a dump if it ran; otherwise NULL. */
static const char *telling_option(const struct record_options *options, uint8_t flags)
{
    bool toggles = false;
    for (size_t i = 0; i < options->patterns.count; i++)
        toggles |= options->patterns.items[i].flags & RULE_TOGGLE;
    if (!options->instrument_at_start || toggles == options->settings.collect_at_start)
        return NULL;
    if (toggles)
        return flags & RULE_TOGGLE ? "--toggle-collect" : NULL;
    return flags & RULE_ZERO_BEFORE   ? "--zero-before"
           : flags & RULE_DUMP_BEFORE ? "--dump-before"
           : flags & RULE_DUMP_AFTER  ? "--dump-after"
                                      : NULL;
}

static bool matches_any_function(const struct profile *profile, const char *pattern)
{
    char *with_context = memory_format("%s'*", pattern);
    bool found = false;
    for (size_t i = 0; !found && i < profile->functions.count; i++) {
        const char *name = profile_name(profile, profile->functions.items[i].name);
        found = wildcard_match(pattern, name) || wildcard_match(with_context, name);
    }
    free(with_context);
    return found;
}

void patterns_note_dump(pattern_matches *matches, const struct record_options *options,
                        const struct profile *profile)
{
    while (matches->count < options->patterns.count)
        VECTOR_PUSH(matches,
                    !telling_option(options, options->patterns.items[matches->count].flags));
    for (size_t i = 0; i < matches->count; i++)
        matches->items[i] =
            matches->items[i] || matches_any_function(profile, options->patterns.items[i].pattern);
}

void patterns_warn(const pattern_matches *matches, const struct record_options *options,
                   struct log *log)
{
    for (size_t i = 0; i < matches->count; i++)
        if (!matches->items[i])
            log_line(
                log,
                "no call matched %s=%s; it must match the whole name, with any parameters (end "
                "it in *), of a function that is not inlined",
                telling_option(options, options->patterns.items[i].flags),
                options->patterns.items[i].pattern);
}
