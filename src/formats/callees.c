#include "formats/callees.h"

#include "base/memory.h"

#include <string.h>

#define AMBIGUOUS (MAP_ABSENT - 1)
#define DIGITS "0123456789"

void callees_doubt(doubted_callees *callees, uint32_t function, struct callee_doubts doubts)
{
    while (callees->count <= function)
        VECTOR_PUSH(callees, (struct callee_doubts){0});
    callees->items[function].name |= doubts.name;
    callees->items[function].file |= doubts.file;
    callees->items[function].object |= doubts.object;
}

static uint32_t without_number(struct profile *profile, uint32_t name)
{
    const char *text = profile_name(profile, name), *open = strrchr(text, '[');
    if (!open || open == text || open[-1] != ' ')
        return name;
    const char *slash = open + 1 + strspn(open + 1, DIGITS);
    bool is_number = *slash == '/' && strcmp(slash + 1 + strspn(slash + 1, DIGITS), "]") == 0;
    return is_number ? profile_intern_bytes(profile, text, (size_t)(open - 1 - text)) : name;
}

/* From the most to the least that must agree. */
static const struct callee_doubts searches[] = {
    {0}, {.object = true}, {.file = true}, {.file = true, .object = true}};

static uint64_t place_key(struct profile_function function, struct callee_doubts ignored)
{
    return hash_pair(ignored.file ? PROFILE_NONE : function.file,
                     ignored.object ? PROFILE_NONE : function.object);
}

static uint32_t find_meant(struct profile *profile, const struct map *defined, uint32_t callee,
                           struct callee_doubts doubts)
{
    struct profile_function function = profile->functions.items[callee];
    const uint32_t names[] = {function.name, without_number(profile, function.name)};
    doubts.file |= function.file == PROFILE_UNKNOWN;
    for (size_t name = 0; name < COUNT_OF(names); name++) {
        for (size_t i = 0; i < COUNT_OF(searches); i++) {
            if (searches[i].file > doubts.file || searches[i].object > doubts.object)
                continue;
            uint32_t meant = map_get(defined, names[name], place_key(function, searches[i]));
            if (meant != MAP_ABSENT)
                return meant == AMBIGUOUS ? callee : meant;
        }
    }
    return callee;
}

static struct map index_defined(const struct profile *profile, const bool *is_defined)
{
    struct map defined = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        struct profile_function function = profile->functions.items[i];
        for (size_t search = 0; is_defined[i] && search < COUNT_OF(searches); search++) {
            uint32_t *slot =
                map_slot(&defined, function.name, place_key(function, searches[search]));
            *slot = *slot == MAP_ABSENT ? i : AMBIGUOUS;
        }
    }
    return defined;
}

void callees_resolve(struct profile *profile, const doubted_callees *callees)
{
    if (callees->count == 0)
        return;
    bool *is_defined = memory_zeroed(profile->functions.count, sizeof *is_defined);
    for (size_t row = 0; row < profile->costs.count; row++)
        is_defined[profile->costs.items[row].function] = true;
    for (size_t row = 0; row < profile->calls.count; row++)
        is_defined[profile->calls.items[row].caller] = true;

    struct map defined = {0};
    uint32_t *meant = memory_zeroed(callees->count, sizeof *meant);
    for (uint32_t i = 0; i < callees->count; i++) {
        bool is_empty = callees->items[i].name && !is_defined[i];
        if (is_empty && defined.count == 0)
            defined = index_defined(profile, is_defined);
        meant[i] = is_empty ? find_meant(profile, &defined, i, callees->items[i]) : i;
    }
    profile_forget_rows(profile);
    for (size_t row = 0; row < profile->calls.count; row++) {
        struct profile_call *call = &profile->calls.items[row];
        if (call->callee >= callees->count || meant[call->callee] == call->callee)
            continue;
        call->callee = meant[call->callee];
        call->target.file = profile->functions.items[call->callee].file;
    }
    free(meant);
    map_free(&defined);
    free(is_defined);
}
