#include "analysis/diff/pairing.h"

#include "analysis/diff/pairing_private.h"
#include "analysis/function_name.h"
#include "analysis/values.h"
#include "base/path.h"

#define WHOLE_PATH SIZE_MAX
#define AMBIGUOUS (MAP_ABSENT - 1)

enum name_part {
    NAME_WHOLE,
    NAME_STABLE,  /* without hashes and clone suffixes */
    NAME_UNSIGNED /* without its signature either */
};

/* How much of a function's identity must agree. Paths are compared by their last components. */
struct strictness {
    size_t file_components, object_components;
    enum name_part name;
    bool same_inlining;
};

static const struct strictness rounds[] = {
    {WHOLE_PATH, WHOLE_PATH, NAME_WHOLE, true},
    {WHOLE_PATH, 1, NAME_WHOLE, true},
    {4, 1, NAME_WHOLE, true},
    {3, 1, NAME_WHOLE, true},
    {2, 1, NAME_WHOLE, true},
    {1, 1, NAME_WHOLE, true},
    {WHOLE_PATH, 0, NAME_WHOLE, true},
    {3, 0, NAME_WHOLE, true},
    {2, 0, NAME_WHOLE, true},
    {1, 0, NAME_WHOLE, true},
    {0, 1, NAME_WHOLE, true},
    {2, 0, NAME_STABLE, true},
    {1, 0, NAME_STABLE, true},
    {0, 1, NAME_STABLE, true},
    {0, 0, NAME_STABLE, true},
    {1, 0, NAME_STABLE, false},
    {2, 0, NAME_UNSIGNED, true},
    {1, 0, NAME_UNSIGNED, true},
    {0, 1, NAME_UNSIGNED, true},
    {1, 0, NAME_UNSIGNED, false},
};

static uint64_t hash_path(const char *path, size_t components)
{
    const char *suffix = components ? path_suffix(path, components) : "";
    return hash_bytes(suffix, strlen(suffix));
}

uint64_t pairing_object_stem(const char *path)
{
    const char *name = path_suffix(path, 1);
    bool is_program = !strstr(name, ".so") && !strchr("?[", *name);
    return is_program ? 0 : hash_bytes(name, strcspn(name, "."));
}

const char *pairing_offset_in(const char *name)
{
    const char *offset = strstr(name, "+0x");
    return offset ? offset : name;
}

/* An address means the same only in the same build, whatever the object is called. */
static uint64_t hash_address(const struct analysis *analysis,
                             const struct analysis_function *function)
{
    const struct profile *profile = analysis->profile;
    const char *build_id =
        profile_name(profile, profile->objects.items[function->object_index].build_id);
    const char *offset = pairing_offset_in(function->name);
    return hash_mix(hash_bytes(offset, strlen(offset)), hash_bytes(build_id, strlen(build_id)));
}

static uint64_t hash_name(const char *name, enum name_part part)
{
    if (part != NAME_UNSIGNED)
        return hash_bytes(name,
                          part == NAME_WHOLE ? strlen(name) : function_name_stable_length(name));
    char *plain = function_name_without_signature(name);
    uint64_t hash = hash_bytes(plain, strlen(plain));
    free(plain);
    return hash;
}

static struct pairing_key key_by_name(const struct analysis *analysis, size_t index,
                                      struct strictness round)
{
    const struct analysis_function *function = &analysis->functions.items[index];
    const char *name = function->name;
    enum grouping grouping = analysis->options.grouping;
    struct pairing_key key = {
        .place = hash_mix(hash_mix(round.same_inlining && function->inlined,
                                   hash_path(function->file, round.file_components)),
                          hash_path(function->object, round.object_components)) |
                 1};
    if (grouping == GROUP_BY_FILE)
        key.name = hash_path(name, round.file_components ? round.file_components : 1);
    else if (grouping == GROUP_BY_OBJECT && round.name == NAME_WHOLE)
        key.name = hash_path(name, round.object_components ? round.object_components : 1);
    else if (grouping == GROUP_BY_OBJECT)
        key.name = pairing_object_stem(name);
    else if (function_name_is_address(name) && strcmp(name, "???") != 0)
        key.name = hash_address(analysis, function);
    else
        key.name = hash_name(name, round.name);
    return key;
}

static void add_pair(struct pairing *pairing, uint32_t old, uint32_t new)
{
    if (old != PROFILE_NONE)
        pairing->pair_of[SIDE_OLD][old] = (uint32_t)pairing->pairs.count;
    if (new != PROFILE_NONE)
        pairing->pair_of[SIDE_NEW][new] = (uint32_t)pairing->pairs.count;
    VECTOR_PUSH(&pairing->pairs, (struct function_pair){{old, new}});
}

void pairing_add_unique(struct pairing *pairing, struct pairing_key *const keys[SIDE_COUNT])
{
    struct map owners[SIDE_COUNT] = {{0}};
    for (int side = 0; side < SIDE_COUNT; side++)
        for (uint32_t i = 0; i < pairing->analysis[side]->functions.count; i++)
            if (pairing->pair_of[side][i] == PROFILE_NONE && keys[side][i].place) {
                uint32_t *slot = map_slot(&owners[side], keys[side][i].name, keys[side][i].place);
                *slot = *slot == MAP_ABSENT ? i : AMBIGUOUS;
            }
    for (uint32_t i = 0; i < pairing->analysis[SIDE_NEW]->functions.count; i++) {
        struct pairing_key key = keys[SIDE_NEW][i];
        if (pairing->pair_of[SIDE_NEW][i] != PROFILE_NONE ||
            map_get(&owners[SIDE_NEW], key.name, key.place) != i)
            continue;
        uint32_t old = map_get(&owners[SIDE_OLD], key.name, key.place);
        if (old < AMBIGUOUS)
            add_pair(pairing, old, i);
    }
    map_free(&owners[SIDE_OLD]);
    map_free(&owners[SIDE_NEW]);
}

static void pair_in_rounds(struct pairing *pairing)
{
    struct pairing_key *keys[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++)
        keys[side] =
            memory_zeroed(pairing->analysis[side]->functions.count, sizeof(struct pairing_key));
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        for (int side = 0; side < SIDE_COUNT; side++)
            for (size_t i = 0; i < pairing->analysis[side]->functions.count; i++)
                if (pairing->pair_of[side][i] == PROFILE_NONE)
                    keys[side][i] = key_by_name(pairing->analysis[side], i, rounds[round]);
        pairing_add_unique(pairing, keys);
    }
    pairing_add_nameless(pairing, keys);
    for (int side = 0; side < SIDE_COUNT; side++)
        free(keys[side]);
}

void pairing_build(struct pairing *pairing, const struct analysis *old, const struct analysis *new)
{
    *pairing = (struct pairing){
        .analysis = {old, new},
        .pair_of = {indices_allocate(old->functions.count), indices_allocate(new->functions.count)},
    };
    pair_in_rounds(pairing);
    for (uint32_t i = 0; i < new->functions.count; i++)
        if (pairing->pair_of[SIDE_NEW][i] == PROFILE_NONE)
            add_pair(pairing, PROFILE_NONE, i);
    for (uint32_t i = 0; i < old->functions.count; i++)
        if (pairing->pair_of[SIDE_OLD][i] == PROFILE_NONE)
            add_pair(pairing, i, PROFILE_NONE);
}

void pairing_free(struct pairing *pairing)
{
    VECTOR_FREE(&pairing->pairs);
    free(pairing->pair_of[SIDE_OLD]);
    free(pairing->pair_of[SIDE_NEW]);
}

const struct analysis_function *pairing_function(const struct pairing *pairing, uint32_t pair)
{
    const uint32_t *function = pairing->pairs.items[pair].function;
    enum side side = function[SIDE_NEW] != PROFILE_NONE ? SIDE_NEW : SIDE_OLD;
    return &pairing->analysis[side]->functions.items[function[side]];
}
