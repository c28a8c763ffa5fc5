#include "recorder/inlined_totals.h"

#include "base/hash.h"
#include "base/memory.h"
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

static uint32_t add_function(struct inlined_totals *totals, const struct profile *profile,
                             struct profile_function function)
{
    uint32_t *index =
        map_slot(&totals->function_index, hash_pair(function.name, function.file), function.object);
    if (*index != MAP_ABSENT)
        return *index;
    VECTOR_PUSH(&totals->functions, function);
    totals->events = profile->events.count;
    VECTOR_LENGTHEN(&totals->open, totals->functions.count);
    VECTOR_LENGTHEN(&totals->sums, totals->functions.count * totals->events);
    return *index = (uint32_t)totals->functions.count - 1;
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
    uint32_t *file = map_slot(&totals->tidy_files, inner.file, 0);
    if (*file == MAP_ABSENT)
        *file = profile_intern_and_free(profile, path_tidy(profile_name(profile, inner.file)));
    uint32_t function =
        add_function(totals, profile, (struct profile_function){inner.name, *file, object});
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

struct written_total {
    struct profile_function function;
    const uint64_t *sums;
};

static int compare_by_names(const void *left, const void *right, void *data)
{
    const struct profile *profile = data;
    const struct profile_function *a = left, *b = right;
    const uint32_t names[][2] = {
        {a->name, b->name},
        {a->file, b->file},
        {profile->objects.items[a->object].path, profile->objects.items[b->object].path}};
    int order = 0;
    for (size_t i = 0; i < COUNT_OF(names) && !order; i++)
        order = strcmp(profile_name(profile, names[i][0]), profile_name(profile, names[i][1]));
    return order;
}

/* The order in which they were met depends on the recorder's pace. */
void inlined_totals_write(const struct inlined_totals *totals, struct profile *profile)
{
    size_t events = profile->events.count, count = 0;
    struct written_total *written = memory_zeroed(totals->functions.count, sizeof *written);
    for (size_t i = 0; i < totals->functions.count; i++)
        if (row_has_any(totals->sums.items + i * events, events))
            written[count++] =
                (struct written_total){totals->functions.items[i], totals->sums.items + i * events};
    qsort_r(written, count, sizeof *written, compare_by_names, profile);
    for (size_t i = 0; i < count; i++) {
        struct profile_total total = {profile_add_function(profile, written[i].function), 0};
        memcpy(profile_add_total(profile, total), written[i].sums, events * sizeof(uint64_t));
    }
    free(written);
}

void inlined_totals_free(struct inlined_totals *totals)
{
    map_free(&totals->tidy_files);
    map_free(&totals->function_index);
    VECTOR_FREE(&totals->functions);
    map_free(&totals->chain_index);
    VECTOR_FREE(&totals->chains);
    VECTOR_FREE(&totals->calls);
    VECTOR_FREE(&totals->open);
    VECTOR_FREE(&totals->sums);
}
