/* Pairs the functions without a name in objects that were rebuilt. */
#include "analysis/diff/pairing_private.h"
#include "analysis/function_name.h"
#include "analysis/values.h"

#define TRAIT_PASSES 24
#define SINGLE_VOTES 4  /* so a build is shared if four in five are paired */
#define TELLING_COST 64 /* the start-up code that all programs share costs less */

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
                            const bool *shared, struct pairing_key *keys)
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
            keys[i].place = hash_mix(pairing_object_stem(function->object),
                                     trait == TRAIT_CALLERS ? 0 : function->calls) |
                            1;
    }
}

/* A nameless function, for sorting by address. */
struct located {
    uint64_t object, address;
    uint32_t function;
};

typedef VECTOR(struct located) layout;

static int compare_located(const void *left, const void *right)
{
    const struct located *a = left, *b = right;
    return a->object != b->object ? COMPARE(a->object, b->object) : COMPARE(a->address, b->address);
}

static layout sort_by_address(const struct analysis *analysis)
{
    layout all = {0};
    for (uint32_t i = 0; i < analysis->functions.count; i++) {
        const struct analysis_function *function = &analysis->functions.items[i];
        if (function_name_is_address(function->name))
            VECTOR_PUSH(&all,
                        (struct located){function->object_index,
                                         strtoull(pairing_offset_in(function->name), NULL, 16), i});
    }
    if (all.count > 0)
        qsort(all.items, all.count, sizeof *all.items, compare_located);
    return all;
}

/* Clears the keys in objects that may be another program altogether. A rebuild leaves at least as
 * many functions with exactly their old cost as it leaves single. */
static void keep_rebuilt_objects(const struct pairing *pairing, enum side side, const layout *all,
                                 struct pairing_key *keys)
{
    int64_t *votes = memory_zeroed(pairing->analysis[side]->profile->objects.count, sizeof *votes);
    for (size_t i = 0; i < all->count; i++) {
        uint32_t pair = pairing->pair_of[side][all->items[i].function];
        if (pair == PROFILE_NONE) {
            votes[all->items[i].object]--;
            continue;
        }
        const uint32_t *functions = pairing->pairs.items[pair].function;
        cost_value old = *analysis_self(pairing->analysis[SIDE_OLD], functions[SIDE_OLD]);
        cost_value new = *analysis_self(pairing->analysis[SIDE_NEW], functions[SIDE_NEW]);
        votes[all->items[i].object] += old == new && old >= TELLING_COST;
    }
    for (size_t i = 0; i < all->count; i++)
        if (votes[all->items[i].object] < 0)
            keys[all->items[i].function].place = 0;
    free(votes);
}

/* A rebuild shifts functions but keeps their order. So those with one key that follow the same
 * paired function are told apart by their rank, provided that both sides have as many. */
static void refine_by_order(const uint32_t *pair_of, const layout *all, struct pairing_key *keys)
{
    struct map counts = {0};
    uint32_t *ranks = indices_allocate(all->count);
    uint32_t before = PROFILE_NONE;
    for (size_t i = 0; i < all->count; i++) {
        uint32_t function = all->items[i].function;
        if (pair_of[function] != PROFILE_NONE ||
            (i > 0 && all->items[i].object != all->items[i - 1].object))
            before = pair_of[function];
        struct pairing_key *key = &keys[function];
        if (!key->place)
            continue;
        key->place = hash_mix(key->place, before) | 1;
        uint32_t *count = map_slot(&counts, key->name, key->place);
        ranks[i] = *count = *count == MAP_ABSENT ? 1 : *count + 1;
    }
    for (size_t i = 0; i < all->count; i++) {
        struct pairing_key *key = &keys[all->items[i].function];
        if (key->place)
            key->name = hash_mix(hash_mix(1, key->name),
                                 hash_pair(ranks[i], map_get(&counts, key->name, key->place)));
    }
    free(ranks);
    map_free(&counts);
}

static void refine_by_address(const layout *all, struct pairing_key *keys)
{
    for (size_t i = 0; i < all->count; i++) {
        struct pairing_key *key = &keys[all->items[i].function];
        key->name = hash_mix(hash_mix(1, key->name), all->items[i].address);
    }
}

/* What decides among functions with the same trait. Order goes first, since a shift can give a
 * function its neighbour's address. */
enum tiebreak {
    TIES_STAY,
    TIES_BY_ORDER,
    TIES_BY_ADDRESS,
    TIEBREAK_COUNT
};

void pairing_add_nameless(struct pairing *pairing, struct pairing_key *const keys[SIDE_COUNT])
{
    bool *shared[SIDE_COUNT];
    layout layouts[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        shared[side] = find_shared_objects(pairing, side);
        layouts[side] = sort_by_address(pairing->analysis[side]);
    }
    /* Each new pair can tell its neighbours apart in the next pass. Ties are broken once that no
     * longer helps, or passes run short. */
    enum tiebreak tiebreak = TIES_STAY;
    for (int pass = 0; pass < TRAIT_PASSES && tiebreak < TIEBREAK_COUNT; pass++) {
        size_t paired = pairing->pairs.count;
        for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
            for (enum side side = 0; side < SIDE_COUNT; side++) {
                fill_trait_keys(pairing, side, trait, shared[side], keys[side]);
                if (tiebreak != TIES_STAY && trait != TRAIT_COST)
                    keep_rebuilt_objects(pairing, side, &layouts[side], keys[side]);
                if (tiebreak == TIES_BY_ORDER)
                    refine_by_order(pairing->pair_of[side], &layouts[side], keys[side]);
                else if (tiebreak == TIES_BY_ADDRESS)
                    refine_by_address(&layouts[side], keys[side]);
            }
            pairing_add_unique(pairing, keys);
        }
        if (paired == pairing->pairs.count)
            tiebreak++;
        else
            tiebreak = pass < TRAIT_PASSES / 2 ? TIES_STAY : (tiebreak + 1) % TIEBREAK_COUNT;
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        free(shared[side]);
        VECTOR_FREE(&layouts[side]);
    }
}
