#include "recorder/inlined_totals.h"

#include "base/path.h"
#include "recorder/row.h"

#include <string.h>

/* Each function comes once in a chain. */
struct inlined_chain {
    uint32_t function, outer;
};

struct inlined_call {
    uint32_t chain, above;
};

static uint32_t add_function(struct inlined_totals *totals, struct profile *profile,
                             struct profile_function function)
{
    uint32_t index = profile_add_function(profile, function);
    totals->events = profile->events.count;
    VECTOR_LENGTHEN(&totals->open, profile->functions.count);
    VECTOR_LENGTHEN(&totals->sums, profile->functions.count * totals->events);
    return index;
}

static bool has_function(const struct inlined_totals *totals, uint32_t chain, uint32_t function)
{
    while (chain && totals->chains.items[chain - 1].function != function)
        chain = totals->chains.items[chain - 1].outer;
    return chain;
}

uint32_t inlined_totals_chain(struct inlined_totals *totals, struct profile *profile,
                              uint32_t object, uint32_t frame)
{
    uint32_t chain = frame == PROFILE_NONE ? 0 : map_get(&totals->chain_index, object, frame);
    if (chain != MAP_ABSENT)
        return chain;
    struct profile_inline inner = profile->inlines.items[frame];
    uint32_t file = profile_intern_and_free(profile, path_tidy(profile_name(profile, inner.file)));
    uint32_t function =
        add_function(totals, profile, (struct profile_function){inner.name, file, object});
    chain = inlined_totals_chain(totals, profile, object, inner.parent);
    if (!has_function(totals, chain, function)) {
        VECTOR_PUSH(&totals->chains, (struct inlined_chain){function, chain});
        chain = (uint32_t)totals->chains.count;
    }
    return *map_slot(&totals->chain_index, object, frame) = chain;
}

/* Leaves and enters the calls on the way from the last one. A call's number is above its caller's.
 */
static void reach(struct inlined_totals *totals, uint32_t call)
{
    for (uint32_t left = totals->reached, entered = call; left != entered;) {
        bool leaves = left > entered;
        struct inlined_call step = totals->calls.items[(leaves ? left : entered) - 1];
        for (uint32_t at = step.chain; at; at = totals->chains.items[at - 1].outer)
            totals->open.items[totals->chains.items[at - 1].function] += leaves ? UINT32_MAX : 1;
        left = leaves ? step.above : left;
        entered = leaves ? entered : step.above;
    }
    totals->reached = call;
}

static inline void add_cost(struct inlined_totals *totals, uint32_t chain, const uint64_t *row)
{
    for (; chain; chain = totals->chains.items[chain - 1].outer) {
        uint32_t function = totals->chains.items[chain - 1].function;
        if (!totals->open.items[function])
            row_add(totals->sums.items + function * totals->events, row, totals->events);
    }
}

uint32_t inlined_totals_add_call(struct inlined_totals *totals, uint32_t above, uint32_t chain,
                                 const uint64_t *row)
{
    reach(totals, above);
    add_cost(totals, chain, row);
    VECTOR_PUSH(&totals->calls, (struct inlined_call){chain, above});
    return (uint32_t)totals->calls.count;
}

void inlined_totals_add_parts(struct inlined_totals *totals, uint32_t above,
                              const struct spot_sums *parts)
{
    reach(totals, above);
    for (size_t i = 0; i < parts->spots.count; i++)
        add_cost(totals, spot_chain(parts->spots.items[i]), spot_sums_at(parts, i));
}

void inlined_totals_settle(struct inlined_totals *totals, struct profile *profile,
                           const uint64_t *all)
{
    uint32_t everything = add_function(totals, profile, (struct profile_function){0});
    row_add(totals->sums.items + everything * totals->events, all, totals->events);
    reach(totals, 0);
    totals->calls.count = 0;
}

void inlined_totals_write(const struct inlined_totals *totals, struct profile *profile)
{
    size_t events = profile->events.count;
    for (uint32_t function = 0; function < totals->open.count; function++)
        if (row_has_any(totals->sums.items + function * events, events))
            memcpy(profile_add_total(profile, (struct profile_total){function, 0}),
                   totals->sums.items + function * events, events * sizeof(uint64_t));
}

void inlined_totals_free(struct inlined_totals *totals)
{
    map_free(&totals->chain_index);
    VECTOR_FREE(&totals->chains);
    VECTOR_FREE(&totals->calls);
    VECTOR_FREE(&totals->open);
    VECTOR_FREE(&totals->sums);
}
