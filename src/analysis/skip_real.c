/* What a skipped function spent itself, or on one callee, is a *legacy*. The paths on which it was
 * spent make *claims* on it, each for the call row by which its path left the functions that stay.
 * The rows' own figures are then shared among the claims, so every sum stays exact. */
#include "analysis/skip_real.h"

#include "analysis/values.h"
#include "profile/select.h"

/* In both, the values of the events are followed by one for the calls. */
struct legacy {
    uint32_t part, function, callee; /* PROFILE_NONE for self cost */
    uint32_t row;                    /* one of its cost or call rows */
};

struct claim {
    uint32_t legacy;
    uint32_t entry; /* a call row, or PROFILE_NONE where the path has no caller that stays */
};

struct skipper {
    struct profile *profile;
    const bool *is_skipped;
    size_t columns;
    bool has_stacks;
    struct map entries;   /* call rows by caller and callee, and by those and their site */
    uint32_t *main_entry; /* for each function, its costliest call row from another */
    struct map legacy_index, claim_index;
    VECTOR(struct legacy) legacies;
    VECTOR(struct claim) claims;
    VECTOR(cost_value) amounts, weights;
};

static uint64_t site_key(uint32_t inlined, uint64_t address)
{
    return hash_mix(hash_mix(1, inlined), address) | 1;
}

static void keep_costlier(const struct profile *profile, uint32_t *best, uint32_t row)
{
    if (*best == PROFILE_NONE ||
        *profile_call_values(profile, row) > *profile_call_values(profile, *best))
        *best = row;
}

static void index_entries(struct skipper *skipper)
{
    const struct profile *profile = skipper->profile;
    for (uint32_t row = 0; row < profile->calls.count; row++) {
        const struct profile_call *call = &profile->calls.items[row];
        if (!skipper->is_skipped[call->callee] || call->caller == call->callee)
            continue;
        keep_costlier(profile, &skipper->main_entry[call->callee], row);
        const uint64_t sites[] = {0, site_key(call->inlined, 0),
                                  site_key(call->inlined, call->place.address)};
        for (size_t i = 0; !skipper->is_skipped[call->caller] && i < COUNT_OF(sites); i++)
            keep_costlier(
                profile,
                map_slot(&skipper->entries, hash_pair(call->caller, call->callee), sites[i]), row);
    }
}

static uint32_t find_entry(const struct skipper *skipper, uint32_t caller,
                           const struct profile_stack *node)
{
    const uint64_t sites[] = {site_key(node->call_inlined, node->call_address),
                              site_key(node->call_inlined, 0), 0};
    uint32_t row = MAP_ABSENT;
    for (size_t i = 0; row == MAP_ABSENT && i < COUNT_OF(sites); i++)
        row = map_get(&skipper->entries, hash_pair(caller, node->function), sites[i]);
    return row;
}

/* For what no path claims, since the stacks have lost it. */
static uint32_t likeliest_entry(const struct skipper *skipper, uint32_t function)
{
    enum {
        LONGEST_CHAIN = 64
    };
    for (int step = 0; step < LONGEST_CHAIN && skipper->main_entry[function] != PROFILE_NONE;
         step++) {
        uint32_t row = skipper->main_entry[function];
        function = skipper->profile->calls.items[row].caller;
        if (!skipper->is_skipped[function])
            return row;
    }
    return PROFILE_NONE;
}

static void bequeath(struct skipper *skipper, struct legacy legacy, const cost_value *values,
                     uint64_t calls)
{
    uint32_t *slot =
        map_slot(&skipper->legacy_index, hash_pair(legacy.function, legacy.callee), legacy.part);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)skipper->legacies.count;
        VECTOR_PUSH(&skipper->legacies, legacy);
        VALUES_APPEND(&skipper->amounts, skipper->columns);
    }
    cost_value *amounts = skipper->amounts.items + *slot * skipper->columns;
    values_add(amounts, values, skipper->columns - 1);
    amounts[skipper->columns - 1] += (cost_value)calls;
}

static void list_legacies(struct skipper *skipper)
{
    const struct profile *profile = skipper->profile;
    for (uint32_t row = 0; row < profile->costs.count; row++) {
        const struct profile_cost *cost = &profile->costs.items[row];
        if (skipper->is_skipped[cost->function])
            bequeath(skipper, (struct legacy){cost->part, cost->function, PROFILE_NONE, row},
                     profile_cost_values(profile, row), 0);
    }
    for (uint32_t row = 0; row < profile->calls.count; row++) {
        const struct profile_call *call = &profile->calls.items[row];
        if (skipper->is_skipped[call->caller] && !skipper->is_skipped[call->callee])
            bequeath(skipper, (struct legacy){call->part, call->caller, call->callee, row},
                     profile_call_values(profile, row), call->count);
    }
}

static cost_value *claim_weights(struct skipper *skipper, uint32_t legacy, uint32_t entry)
{
    uint32_t *slot = map_slot(&skipper->claim_index, legacy, entry);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)skipper->claims.count;
        VECTOR_PUSH(&skipper->claims, (struct claim){legacy, entry});
        VALUES_APPEND(&skipper->weights, skipper->columns);
    }
    return skipper->weights.items + *slot * skipper->columns;
}

static void claim(struct skipper *skipper, struct legacy key, uint32_t entry,
                  const cost_value *values, uint64_t calls)
{
    uint32_t legacy =
        map_get(&skipper->legacy_index, hash_pair(key.function, key.callee), key.part);
    if (legacy == MAP_ABSENT)
        return;
    cost_value *weights = claim_weights(skipper, legacy, entry);
    for (size_t event = 0; event + 1 < skipper->columns; event++)
        weights[event] = value_sum(weights[event], value_magnitude(values[event]));
    weights[skipper->columns - 1] = value_sum(weights[skipper->columns - 1], (cost_value)calls);
}

static void make_claims(struct skipper *skipper)
{
    const struct profile *profile = skipper->profile;
    const struct profile_stack *nodes = profile->stacks.items;
    size_t count = profile->stacks.count, events = profile->events.count;
    cost_value *inclusive = values_allocate(count, events);
    for (size_t i = count; i-- > 0;) {
        values_add(inclusive + i * events, profile_stack_values(profile, i), events);
        if (nodes[i].parent != PROFILE_NONE)
            values_add(inclusive + nodes[i].parent * events, inclusive + i * events, events);
    }
    uint32_t *entries = indices_allocate(count);
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = nodes[i].parent, function = nodes[i].function;
        bool below_skipped = parent != PROFILE_NONE && skipper->is_skipped[nodes[parent].function];
        if (skipper->is_skipped[function]) {
            if (parent != PROFILE_NONE)
                entries[i] = below_skipped ? entries[parent]
                                           : find_entry(skipper, nodes[parent].function, &nodes[i]);
            claim(skipper, (struct legacy){nodes[i].part, function, PROFILE_NONE, 0}, entries[i],
                  profile_stack_values(profile, i), 0);
        } else if (below_skipped) {
            claim(skipper, (struct legacy){nodes[i].part, nodes[parent].function, function, 0},
                  entries[parent], inclusive + i * events, nodes[i].count);
        }
    }
    free(entries);
    free(inclusive);
}

static void add_row(struct skipper *skipper, struct legacy legacy, uint32_t entry,
                    const cost_value *shares)
{
    struct profile *profile = skipper->profile;
    size_t events = profile->events.count;
    if (values_are_zero(shares, skipper->columns))
        return;
    if (legacy.callee == PROFILE_NONE) {
        struct profile_cost cost = profile->costs.items[legacy.row];
        cost.inlined = PROFILE_NONE;
        if (entry != PROFILE_NONE) {
            const struct profile_call *site = &profile->calls.items[entry];
            cost = (struct profile_cost){site->place, site->caller, legacy.part, site->inlined};
        }
        values_add(profile_add_cost(profile, cost), shares, events);
        return;
    }
    struct profile_call call = profile->calls.items[legacy.row];
    call.count = (uint64_t)shares[events];
    call.inlined = PROFILE_NONE;
    if (entry != PROFILE_NONE) {
        const struct profile_call *site = &profile->calls.items[entry];
        call.place = site->place;
        call.caller = site->caller;
        call.inlined = site->inlined;
    }
    values_add(profile_add_call(profile, call), shares, events);
}

/* Replaces the claims' weights in one column by their shares. A column without weights, such as the
 * calls in an estimated tree, goes by the shares of the first. */
static void share_column(struct skipper *skipper, uint32_t legacy, const uint32_t *claims,
                         size_t count, size_t column)
{
    cost_value *weights = skipper->weights.items;
    size_t guide = 0;
    for (size_t i = 0; i < count; i++)
        guide = weights[claims[i] * skipper->columns + column] ? column : guide;
    double all = 0;
    for (size_t i = 0; i < count; i++)
        all += (double)value_magnitude(weights[claims[i] * skipper->columns + guide]);
    cost_value whole = skipper->amounts.items[legacy * skipper->columns + column];
    cost_value left = value_magnitude(whole);
    for (size_t i = 0; i < count; i++) {
        double weight = (double)value_magnitude(weights[claims[i] * skipper->columns + guide]);
        double fair = weight < all ? (double)left * weight / all + 0.5 : (double)left;
        cost_value share = i + 1 < count && fair < (double)left ? (cost_value)fair : left;
        weights[claims[i] * skipper->columns + column] = whole < 0 ? -share : share;
        left -= share;
        all -= weight;
    }
}

static void settle_legacies(struct skipper *skipper)
{
    uint32_t *keys = indices_allocate(skipper->claims.count);
    for (size_t i = 0; i < skipper->claims.count; i++)
        keys[i] = skipper->claims.items[i].legacy;
    struct buckets claims = buckets_build(keys, skipper->claims.count, skipper->legacies.count);
    for (uint32_t i = 0; i < skipper->legacies.count; i++) {
        struct legacy legacy = skipper->legacies.items[i];
        const uint32_t *own = claims.items + claims.first[i];
        size_t count = buckets_size(&claims, i);
        if (count == 0)
            add_row(skipper, legacy, likeliest_entry(skipper, legacy.function),
                    skipper->amounts.items + i * skipper->columns);
        for (size_t column = 0; column < skipper->columns; column++)
            share_column(skipper, i, own, count, column);
        for (size_t heir = 0; heir < count; heir++)
            add_row(skipper, legacy, skipper->claims.items[own[heir]].entry,
                    skipper->weights.items + own[heir] * skipper->columns);
        skipper->profile->calls_estimated |= !skipper->has_stacks && count > 1;
    }
    buckets_free(&claims);
    free(keys);
}

/* Of the rows before `costs` and `calls`; the later ones are the heirs'. */
static void drop_skipped_rows(const struct skipper *skipper, size_t costs, size_t calls)
{
    struct profile *profile = skipper->profile;
    bool *kept = memory_zeroed(profile->costs.count + profile->calls.count + profile->jumps.count,
                               sizeof *kept);
    bool *kept_calls = kept + profile->costs.count, *kept_jumps = kept_calls + profile->calls.count;
    for (size_t row = 0; row < profile->costs.count; row++)
        kept[row] = row >= costs || !skipper->is_skipped[profile->costs.items[row].function];
    for (size_t row = 0; row < profile->calls.count; row++)
        kept_calls[row] = row >= calls || (!skipper->is_skipped[profile->calls.items[row].caller] &&
                                           !skipper->is_skipped[profile->calls.items[row].callee]);
    for (size_t row = 0; row < profile->jumps.count; row++)
        kept_jumps[row] = !skipper->is_skipped[profile->jumps.items[row].function];
    profile_keep_rows(profile, kept, kept_calls, kept_jumps);
    free(kept);
}

void skip_real_functions(struct profile *profile, const bool *is_skipped)
{
    struct skipper skipper = {.profile = profile,
                              .is_skipped = is_skipped,
                              .columns = profile->events.count + 1,
                              .has_stacks = profile->stacks.count > 0,
                              .main_entry = indices_allocate(profile->functions.count)};
    size_t costs = profile->costs.count, calls = profile->calls.count;
    if (!skipper.has_stacks)
        skip_estimate_stacks(profile);
    index_entries(&skipper);
    list_legacies(&skipper);
    make_claims(&skipper);
    settle_legacies(&skipper);
    drop_skipped_rows(&skipper, costs, calls);
    if (skipper.has_stacks)
        skip_in_stacks(profile, is_skipped);
    else
        profile->stacks.count = profile->stack_values.count = 0;

    free(skipper.main_entry);
    map_free(&skipper.entries);
    map_free(&skipper.legacy_index);
    map_free(&skipper.claim_index);
    VECTOR_FREE(&skipper.legacies);
    VECTOR_FREE(&skipper.claims);
    VECTOR_FREE(&skipper.amounts);
    VECTOR_FREE(&skipper.weights);
}
