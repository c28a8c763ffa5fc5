#include "analysis/call_sites.h"

#include "analysis/values.h"
#include "base/graph.h"

#include <math.h>

/* Copies multiply along a path. A node with a small share of the total is not split but goes to one
 * site, drawn by weight; so does each copy of a node that would have too many. */
#define SMALL_SHARE 0.001
#define COPY_LIMIT 32U

/* A call row or a node of the new stacks. The weights of the choices for one node sum to 1. */
struct choice {
    uint32_t row;
    double weight;
};

typedef VECTOR(struct choice) choices;

struct splitting {
    struct profile *profile;
    struct profile old; /* only its stacks and splits may be used */
    struct buckets old_splits;
    struct map arc_index;
    struct buckets arc_rows; /* call rows, by caller, callee and inlined frame */
    choices sites;           /* of the node at hand */
    choices copies;          /* the new nodes; those of old node n start at first_copy[n] */
    uint32_t *first_copy;
    VECTOR(uint32_t) site_of; /* for each new node */
    double draw;
};

static void index_calls(struct splitting *splitting)
{
    const struct profile *profile = splitting->profile;
    uint32_t *arcs = indices_allocate(profile->calls.count);
    for (size_t row = 0; row < profile->calls.count; row++) {
        const struct profile_call *call = &profile->calls.items[row];
        uint32_t *arc =
            map_slot(&splitting->arc_index, hash_pair(call->caller, call->callee), call->inlined);
        if (*arc == MAP_ABSENT)
            *arc = (uint32_t)splitting->arc_index.count - 1;
        arcs[row] = *arc;
    }
    splitting->arc_rows = buckets_build(arcs, profile->calls.count, splitting->arc_index.count);
    free(arcs);
}

static void list_sites(struct splitting *splitting, const struct profile_stack *node)
{
    const struct profile *profile = splitting->profile;
    const struct buckets *rows = &splitting->arc_rows;
    choices *sites = &splitting->sites;
    uint32_t arc = MAP_ABSENT;
    if (node->parent != PROFILE_NONE)
        arc = map_get(&splitting->arc_index,
                      hash_pair(splitting->old.stacks.items[node->parent].function, node->function),
                      node->call_inlined);
    sites->count = 0;
    double sum = 0;
    for (uint32_t i = 0; arc != MAP_ABSENT && i < buckets_size(rows, arc); i++) {
        uint32_t row = rows->items[rows->first[arc] + i];
        uint64_t address = profile->calls.items[row].place.address;
        if (node->call_address && address && address != node->call_address)
            continue;
        double weight = fmax(1, fabs((double)*profile_call_values(profile, row)));
        VECTOR_PUSH(sites, (struct choice){row, weight});
        sum += weight;
    }
    for (size_t i = 0; i < sites->count; i++)
        sites->items[i].weight /= sum;
    if (sites->count == 0)
        VECTOR_PUSH(sites, (struct choice){PROFILE_NONE, 1});
}

/* Steps of the golden ratio spread any run of draws evenly, and the same way every time. */
static uint32_t draw(struct splitting *splitting, const struct choice *among, size_t count)
{
    if (count == 1)
        return among->row;
    splitting->draw = fmod(splitting->draw + 0.6180339887498949, 1);
    size_t i = 0;
    for (double left = splitting->draw; i + 1 < count && (left -= among[i].weight) >= 0;)
        i++;
    return among[i].row;
}

static void add_copy(struct splitting *splitting, struct profile_stack node, struct choice parent,
                     struct choice site)
{
    node.parent = parent.row;
    node.count = 0;
    VECTOR_PUSH(&splitting->copies,
                (struct choice){(uint32_t)splitting->copies.count, parent.weight * site.weight});
    VECTOR_PUSH(&splitting->site_of, site.row);
    profile_add_stack(splitting->profile, node);
}

static void copy_node(struct splitting *splitting, struct profile_stack node, bool is_small)
{
    const choices *sites = &splitting->sites;
    list_sites(splitting, &node);
    if (node.parent == PROFILE_NONE) {
        add_copy(splitting, node, (struct choice){PROFILE_NONE, 1}, sites->items[0]);
        return;
    }
    uint32_t first = splitting->first_copy[node.parent];
    size_t parents = splitting->first_copy[node.parent + 1] - first;
    bool splits = !is_small && parents * sites->count <= COPY_LIMIT;
    for (size_t i = 0; i < (is_small ? 1 : parents); i++) {
        struct choice parent = splitting->copies.items[first + i];
        if (is_small)
            parent = (struct choice){draw(splitting, splitting->copies.items + first, parents), 1};
        for (size_t site = 0; splits && site < sites->count; site++)
            add_copy(splitting, node, parent, sites->items[site]);
        if (!splits)
            add_copy(splitting, node, parent,
                     (struct choice){draw(splitting, sites->items, sites->count), 1});
    }
}

/* Shares an amount among the newest node's copies, and among their splits from `split` on. */
static void share_value(struct splitting *splitting, size_t first, size_t event, cost_value whole,
                        size_t split)
{
    const struct profile *profile = splitting->profile;
    size_t last = splitting->copies.count - 1;
    cost_value left = value_magnitude(whole);
    for (size_t copy = first; copy <= last; copy++) {
        double fair = fabs((double)whole) * splitting->copies.items[copy].weight + 0.5;
        cost_value share = copy < last && fair < (double)left ? (cost_value)fair : left;
        left -= share;
        share = whole < 0 ? -share : share;
        cost_value *self = &profile_stack_values(profile, copy)[event];
        *self = value_sum(*self, share);
        if (split != PROFILE_NONE)
            profile_split_values(profile, split + copy - first)[event] = share;
    }
}

static void share_values(struct splitting *splitting, size_t old)
{
    struct profile *profile = splitting->profile;
    const struct buckets *splits = &splitting->old_splits;
    size_t first = splitting->first_copy[old];
    cost_value *rest = profile_stack_values(&splitting->old, old);
    for (uint32_t i = splits->first[old]; i < splits->first[old + 1]; i++) {
        const cost_value *values = profile_split_values(&splitting->old, splits->items[i]);
        uint32_t inlined = splitting->old.splits.items[splits->items[i]].inlined;
        size_t split = profile->splits.count;
        for (size_t copy = first; copy < splitting->copies.count; copy++)
            profile_add_split(profile, (struct profile_split){(uint32_t)copy, inlined});
        for (size_t event = 0; event < profile->events.count; event++) {
            share_value(splitting, first, event, values[event], split);
            rest[event] = value_sum(rest[event], -values[event]);
        }
    }
    for (size_t event = 0; event < profile->events.count; event++)
        share_value(splitting, first, event, rest[event], PROFILE_NONE);
}

uint32_t *call_sites_split_stacks(struct profile *profile)
{
    profile_forget_rows(profile);
    size_t count = profile->stacks.count;
    struct splitting splitting = {.profile = profile,
                                  .old = *profile,
                                  .old_splits = profile_splits_by_node(profile),
                                  .first_copy = indices_allocate(count + 1)};
    const struct profile_stack *nodes = profile->stacks.items;
    double *inclusive = memory_zeroed(count, sizeof *inclusive);
    double total = 0;
    for (size_t i = count; i-- > 0;) {
        inclusive[i] += fabs((double)*profile_stack_values(profile, i));
        *(nodes[i].parent == PROFILE_NONE ? &total : &inclusive[nodes[i].parent]) += inclusive[i];
    }
    memset(&profile->stacks, 0, sizeof profile->stacks);
    memset(&profile->splits, 0, sizeof profile->splits);
    profile->stack_values = profile->split_values = (struct profile_values){0};
    index_calls(&splitting);
    for (size_t i = 0; i < count; i++) {
        splitting.first_copy[i] = (uint32_t)splitting.copies.count;
        copy_node(&splitting, nodes[i], inclusive[i] <= SMALL_SHARE * total);
        share_values(&splitting, i);
    }
    free(inclusive);
    free(splitting.first_copy);
    VECTOR_FREE(&splitting.old.stacks);
    VECTOR_FREE(&splitting.old.stack_values);
    VECTOR_FREE(&splitting.old.splits);
    VECTOR_FREE(&splitting.old.split_values);
    buckets_free(&splitting.old_splits);
    VECTOR_FREE(&splitting.sites);
    VECTOR_FREE(&splitting.copies);
    map_free(&splitting.arc_index);
    buckets_free(&splitting.arc_rows);
    return splitting.site_of.items;
}
