#include "analysis/pairing.h"

#include "analysis/function_name.h"
#include "analysis/values.h"
#include "base/path.h"

#define WHOLE_PATH SIZE_MAX
#define TRAIT_PASSES 16
#define SINGLE_VOTES 4 /* so a build is shared if four in five are paired */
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

/* libz.so.1.2 is libz.so.1.3, and the program is the program whatever its name. */
static uint64_t hash_object_stem(const char *path)
{
    const char *name = path_suffix(path, 1);
    bool is_program = !strstr(name, ".so") && !strchr("?[", *name);
    return is_program ? 0 : hash_bytes(name, strcspn(name, "."));
}

/* Functions with equal keys are taken for the same. A key whose place is 0 pairs with nothing. */
struct key {
    uint64_t name, place;
};

/* An address means the same only in the same build, whatever the object is called. */
static uint64_t hash_address(const struct analysis *analysis,
                             const struct analysis_function *function)
{
    const struct profile *profile = analysis->profile;
    const char *build_id =
        profile_name(profile, profile->objects.items[function->object_index].build_id);
    const char *offset = strstr(function->name, "+0x");
    offset = offset ? offset : function->name;
    return hash_mix(hash_bytes(offset, strlen(offset)), hash_bytes(build_id, strlen(build_id)));
}

static struct key key_by_name(const struct analysis *analysis, size_t index,
                              struct strictness round)
{
    const struct analysis_function *function = &analysis->functions.items[index];
    const char *name = function->name;
    enum grouping grouping = analysis->options.grouping;
    struct key key = {.place = hash_mix(hash_mix(round.same_inlining && function->inlined,
                                                 hash_path(function->file, round.file_components)),
                                        hash_path(function->object, round.object_components)) |
                               1};
    if (grouping == GROUP_BY_FILE)
        key.name = hash_path(name, round.file_components ? round.file_components : 1);
    else if (grouping == GROUP_BY_OBJECT && round.whole_name)
        key.name = hash_path(name, round.object_components ? round.object_components : 1);
    else if (grouping == GROUP_BY_OBJECT)
        key.name = hash_object_stem(name);
    else if (function_name_is_address(name) && strcmp(name, "???") != 0)
        key.name = hash_address(analysis, function);
    else
        key.name =
            hash_bytes(name, round.whole_name ? strlen(name) : function_name_stable_length(name));
    return key;
}

/* What tells a function without a name, whose address has moved. */
enum trait {
    TRAIT_COST,       /* its self cost and calls */
    TRAIT_NEIGHBOURS, /* its callers and callees that are paired already, and its calls */
    TRAIT_CALLERS,
    TRAIT_COUNT
};

/* Tells for each object whether the other side has the same build of it. There, a function at
 * another address is another function. The sign is that nearly all of its nameless functions have
 * been paired by their address. */
static bool *find_shared_objects(const struct pairing *pairing, enum side side)
{
    const struct analysis *analysis = pairing->analysis[side];
    size_t count = analysis->profile->objects.count;
    int64_t *votes = memory_zeroed(count, sizeof *votes);
    for (size_t i = 0; i < analysis->functions.count; i++)
        if (function_name_is_address(analysis->functions.items[i].name))
            votes[analysis->functions.items[i].object_index] +=
                pairing->pair_of[side][i] != PROFILE_NONE ? 1 : -SINGLE_VOTES;
    bool *shared = memory_zeroed(count, sizeof *shared);
    for (size_t i = 0; i < count; i++)
        shared[i] = votes[i] > 0;
    free(votes);
    return shared;
}

static void fill_trait_keys(const struct pairing *pairing, enum side side, enum trait trait,
                            const bool *shared, struct key *keys)
{
    const struct analysis *analysis = pairing->analysis[side];
    const uint32_t *pair_of = pairing->pair_of[side];
    memset(keys, 0, analysis->functions.count * sizeof *keys);
    for (size_t i = 0; trait != TRAIT_COST && i < analysis->arcs.count; i++) {
        struct analysis_arc arc = analysis->arcs.items[i];
        if (pair_of[arc.caller] != PROFILE_NONE)
            keys[arc.callee].name += hash_mix(hash_mix(1, pair_of[arc.caller]), 1);
        if (pair_of[arc.callee] != PROFILE_NONE && trait == TRAIT_NEIGHBOURS)
            keys[arc.caller].name += hash_mix(hash_mix(1, pair_of[arc.callee]), 2);
    }
    for (size_t i = 0; i < analysis->functions.count; i++) {
        const struct analysis_function *function = &analysis->functions.items[i];
        if (trait == TRAIT_COST && !analysis->profile->sampled)
            keys[i].name = (uint64_t)*analysis_self(analysis, i);
        if (keys[i].name && pair_of[i] == PROFILE_NONE &&
            function_name_is_address(function->name) && !shared[function->object_index])
            keys[i].place = hash_mix(hash_object_stem(function->object),
                                     trait == TRAIT_CALLERS ? 0 : function->calls) |
                            1;
    }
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
static void pair_unique(struct pairing *pairing, struct key *const keys[SIDE_COUNT])
{
    struct map owners[SIDE_COUNT] = {{0}};
    for (int side = 0; side < SIDE_COUNT; side++)
        for (uint32_t i = 0; i < pairing->analysis[side]->functions.count; i++)
            if (pairing->pair_of[side][i] == PROFILE_NONE && keys[side][i].place) {
                uint32_t *slot = map_slot(&owners[side], keys[side][i].name, keys[side][i].place);
                *slot = *slot == MAP_ABSENT ? i : AMBIGUOUS;
            }
    for (uint32_t i = 0; i < pairing->analysis[SIDE_NEW]->functions.count; i++) {
        struct key key = keys[SIDE_NEW][i];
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
    struct key *keys[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++)
        keys[side] = memory_zeroed(pairing->analysis[side]->functions.count, sizeof(struct key));
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        for (int side = 0; side < SIDE_COUNT; side++)
            for (size_t i = 0; i < pairing->analysis[side]->functions.count; i++)
                if (pairing->pair_of[side][i] == PROFILE_NONE)
                    keys[side][i] = key_by_name(pairing->analysis[side], i, rounds[round]);
        pair_unique(pairing, keys);
    }
    bool *shared[SIDE_COUNT] = {find_shared_objects(pairing, SIDE_OLD),
                                find_shared_objects(pairing, SIDE_NEW)};
    /* Each new pair can tell its neighbours apart in the next pass. */
    size_t paired = SIZE_MAX;
    for (int pass = 0; pass < TRAIT_PASSES && paired != pairing->pairs.count; pass++) {
        paired = pairing->pairs.count;
        for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
            for (enum side side = 0; side < SIDE_COUNT; side++)
                fill_trait_keys(pairing, side, trait, shared[side], keys[side]);
            pair_unique(pairing, keys);
        }
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        free(shared[side]);
        free(keys[side]);
    }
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
