/* Says in a few words which dumps, threads and processes some parts are. */
#include "analysis/values.h"
#include "base/path.h"
#include "report/page/writer.h"

#define MOST_ENTRIES 4 /* of one list */

enum trait {
    TRAIT_SOURCE,
    TRAIT_PROGRAM,
    TRAIT_PID,
    TRAIT_THREAD,
    TRAIT_DUMP,
    TRAIT_COUNT
};

/* Traits without a noun are names. */
static const char *const nouns[TRAIT_COUNT] = {
    [TRAIT_PID] = "process", [TRAIT_THREAD] = "thread", [TRAIT_DUMP] = "dump"};

typedef VECTOR(uint32_t) trait_values;

static uint32_t trait_of(struct profile *profile, const struct profile_part *part, enum trait trait)
{
    return trait == TRAIT_SOURCE    ? part->source
           : trait == TRAIT_PROGRAM ? profile_part_program(profile, part)
           : trait == TRAIT_PID     ? profile_part_pid(part)
           : trait == TRAIT_THREAD  ? part->thread
                                    : part->number;
}

static int compare_values(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* The different values that the chosen parts have, in order. NULL chooses all. */
static trait_values list_values(struct profile *profile, const bool *chosen, enum trait trait)
{
    trait_values values = {0};
    struct map seen = {0};
    for (size_t i = 0; i < profile->parts.count; i++) {
        if (chosen && !chosen[i])
            continue;
        uint32_t value = trait_of(profile, &profile->parts.items[i], trait);
        uint32_t *slot = map_slot(&seen, value, 0);
        if (*slot == MAP_ABSENT)
            VECTOR_PUSH(&values, value);
        *slot = 0;
    }
    if (values.count > 0)
        qsort(values.items, values.count, sizeof *values.items, compare_values);
    map_free(&seen);
    return values;
}

/* "thread 1 to 10 + 12", or "cc1 + as". */
static void describe_values(FILE *out, const struct profile *profile, enum trait trait,
                            const trait_values *values)
{
    if (nouns[trait])
        fprintf(out, "%s ", nouns[trait]);
    size_t at = 0;
    for (size_t entry = 0; entry < MOST_ENTRIES && at < values->count; entry++) {
        uint32_t first = values->items[at++], last = first;
        while (nouns[trait] && at < values->count && values->items[at] == last + 1)
            last = values->items[at++];
        fputs(entry > 0 ? " + " : "", out);
        if (nouns[trait])
            fprintf(out, first == last ? "%u" : "%u to %u", first, last);
        else
            fputs(path_suffix(profile_name(profile, first), 1), out);
    }
    if (at < values->count)
        fprintf(out, " + %zu more", values->count - at);
}

char *page_describe_parts(struct profile *profile, const bool *chosen)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = memory_checked(open_memstream(&text, &length));
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
        trait_values own = list_values(profile, chosen, trait);
        trait_values all = list_values(profile, NULL, trait);
        if (own.count < all.count && own.items[own.count - 1] != 0) {
            fputs(ftell(out) > 0 ? ", " : "", out);
            describe_values(out, profile, trait, &own);
        }
        VECTOR_FREE(&own);
        VECTOR_FREE(&all);
    }
    fclose(out);
    return memory_checked(text);
}
