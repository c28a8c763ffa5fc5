#include "analysis/pairing.h"

#include "analysis/function_name.h"
#include "analysis/values.h"

#define WHOLE_PATH SIZE_MAX
#define AMBIGUOUS (MAP_ABSENT - 1)

/* How much of a function's identity must agree. Paths are compared by their last components. */
struct strictness {
    size_t file_components, object_components;
    bool whole_name, same_inlining;
};

static const struct strictness rounds[] = {
    {WHOLE_PATH, WHOLE_PATH, true, true},
    {WHOLE_PATH, 1, true, true},
    {4, 1, true, true},
    {3, 1, true, true},
    {2, 1, true, true},
    {1, 1, true, true},
    {WHOLE_PATH, 0, true, true},
    {3, 0, true, true},
    {2, 0, true, true},
    {1, 0, true, true},
    {0, 1, true, true},
    {2, 0, false, true},
    {1, 0, false, true},
    {0, 1, false, true},
    {0, 0, false, true},
    {1, 0, false, false},
};

static uint64_t hash_path(const char *path, size_t components)
{
    const char *suffix = components ? path_suffix(path, components) : "";
    return hash_bytes(suffix, strlen(suffix));
}

/* Returns the slot of the function's key, which is a hash of 128 bits. */
static uint32_t *slot_of(struct map *map, const struct analysis *analysis, size_t index,
                         struct strictness round)
{
    const struct analysis_function *function = &analysis->functions.items[index];
    const char *name = function->name;
    enum grouping grouping = analysis->options.grouping;
    uint64_t name_hash;
    if (grouping == GROUP_BY_FILE)
        name_hash = hash_path(name, round.file_components ? round.file_components : 1);
    else if (grouping == GROUP_BY_OBJECT && round.whole_name)
        name_hash = hash_path(name, round.object_components ? round.object_components : 1);
    else if (grouping == GROUP_BY_OBJECT) /* libz.so.1.2.13 is libz.so.1.3 */
        name_hash = hash_bytes(path_suffix(name, 1), strcspn(path_suffix(name, 1), "."));
    else
        name_hash =
            hash_bytes(name, round.whole_name ? strlen(name) : function_name_stable_length(name));
    uint64_t place_hash = hash_mix(hash_mix(round.same_inlining && function->inlined,
                                            hash_path(function->file, round.file_components)),
                                   hash_path(function->object, round.object_components));
    return map_slot(map, name_hash, place_hash);
}

static void add_pair(struct pairing *pairing, uint32_t old, uint32_t new)
{
    if (old != PROFILE_NONE)
        pairing->pair_of[SIDE_OLD][old] = (uint32_t)pairing->pairs.count;
    if (new != PROFILE_NONE)
        pairing->pair_of[SIDE_NEW][new] = (uint32_t)pairing->pairs.count;
    VECTOR_PUSH(&pairing->pairs, (struct function_pair){{old, new}});
}

/* Pairs the functions whose key is unique among those still single, on both sides. */
static void pair_unique(struct pairing *pairing, struct strictness round)
{
    struct map keys[SIDE_COUNT] = {{0}};
    for (int side = 0; side < SIDE_COUNT; side++)
        for (uint32_t i = 0; i < pairing->analysis[side]->functions.count; i++)
            if (pairing->pair_of[side][i] == PROFILE_NONE) {
                uint32_t *slot = slot_of(&keys[side], pairing->analysis[side], i, round);
                *slot = *slot == MAP_ABSENT ? i : AMBIGUOUS;
            }
    const struct analysis *new = pairing->analysis[SIDE_NEW];
    for (uint32_t i = 0; i < new->functions.count; i++) {
        if (pairing->pair_of[SIDE_NEW][i] != PROFILE_NONE ||
            *slot_of(&keys[SIDE_NEW], new, i, round) != i)
            continue;
        uint32_t *old = slot_of(&keys[SIDE_OLD], new, i, round);
        if (*old == MAP_ABSENT)
            *old = AMBIGUOUS; /* a new slot must be given a value */
        if (*old != AMBIGUOUS)
            add_pair(pairing, *old, i);
    }
    map_free(&keys[SIDE_OLD]);
    map_free(&keys[SIDE_NEW]);
}

void pairing_build(struct pairing *pairing, const struct analysis *old, const struct analysis *new)
{
    *pairing = (struct pairing){
        .analysis = {old, new},
        .pair_of = {indices_allocate(old->functions.count), indices_allocate(new->functions.count)},
    };
    for (size_t i = 0; i < COUNT_OF(rounds); i++)
        pair_unique(pairing, rounds[i]);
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
