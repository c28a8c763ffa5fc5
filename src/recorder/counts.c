#include "recorder/counts.h"

#include "recorder/row.h"

#include <sys/param.h>

enum {
    NODES_AHEAD = 8
};

/* Returns the row plus one, or 0. Most sites run in one context. */
static uint32_t find_row(const struct counts *counts, uint32_t context, uint32_t site)
{
    uint32_t first = site < counts->first_rows.count ? counts->first_rows.items[site] : 0;
    if (!first || counts->sites.items[first - 1].context == context)
        return first;
    return map_get(&counts->other_rows, context, site) + 1;
}

static uint32_t add_row(struct counts *counts, uint32_t context, uint32_t site)
{
    uint32_t row = (uint32_t)counts->sites.count;
    if (counts->first_rows.items[site])
        *map_slot(&counts->other_rows, context, site) = row;
    else
        counts->first_rows.items[site] = row + 1;
    VECTOR_PUSH(&counts->sites, (struct counted_site){context, site});
    VECTOR_LENGTHEN(&counts->site_counters, counts->sites.count * counts->site_counter_count);
    return row;
}

static void add_bookings(struct counts *counts, const struct harvest *harvest)
{
    const struct harvested_booking *bookings = harvest->bookings.items;
    size_t width = counts->site_counter_count;
    for (size_t i = 0; i < harvest->bookings.count; i++) {
        if (i + 2 * NODES_AHEAD < harvest->bookings.count) {
            __builtin_prefetch(&counts->first_rows.items[bookings[i + 2 * NODES_AHEAD].site]);
            uint32_t first = counts->first_rows.items[bookings[i + NODES_AHEAD].site];
            __builtin_prefetch(counts->sites.items + first - 1);
            __builtin_prefetch(counts->site_counters.items + (first - 1) * width);
        }
        uint32_t context = harvest->nodes.items[bookings[i].node].context;
        uint32_t found = find_row(counts, context, bookings[i].site);
        uint32_t row = found ? found - 1 : add_row(counts, context, bookings[i].site);
        row_add(counts->site_counters.items + row * width, harvest->booked.items + i * width,
                width);
    }
}

/* Adds the call's count, and returns its inclusive cost. */
static inline __attribute__((always_inline)) uint64_t *
add_call(struct counts *counts, size_t events, struct counted_call call)
{
    struct hash_probe probe = hash_index_probe_group(
        &counts->call_index, call.arc, hash_mix(call.arc, hash_pair(call.caller, call.callee)));
    while (hash_probe_next(&probe)) {
        struct counted_call *known = &counts->calls.items[probe.item];
        if (known->arc == call.arc && known->caller == call.caller &&
            known->callee == call.callee) {
            known->count += call.count;
            known->is_into_member |= call.is_into_member;
            return counts->inclusive.items + probe.item * events;
        }
    }
    hash_probe_insert(&probe, counts->calls.count);
    VECTOR_PUSH(&counts->calls, call);
    VECTOR_LENGTHEN(&counts->inclusive, counts->calls.count * events);
    return counts->inclusive.items + counts->inclusive.count - events;
}

/* Adds the share of `cost` that falls to so many of all calls. */
static inline void add_share(const struct recording_settings *settings, uint64_t *sums,
                             const uint64_t *cost, uint64_t calls, uint64_t all)
{
    for (size_t event = 0; event < settings->event_count; event++) {
        /* As in Callgrind, calls have none of the events of --cacheuse. */
        if (event < settings->column[EVENT_AcCost1] || event > settings->column[EVENT_SpLoss2])
            sums[event] += calls >= all
                               ? cost[event]
                               : (uint64_t)((double)cost[event] * (double)calls / (double)all);
    }
}

/* An arc's first call is mostly the one that is sought. */
static void prefetch_call(const struct counts *counts, size_t events, uint32_t arc)
{
    uint32_t first =
        arc < counts->call_index.firsts.count ? counts->call_index.firsts.items[arc] : 0;
    __builtin_prefetch(counts->calls.items + first - 1);
    __builtin_prefetch(counts->inclusive.items + (first - 1) * events);
}

/* A member's parent is the head of its loop, not the function that its arc comes from. */
static uint32_t caller_of_member(struct counts *counts, const struct session *session, uint32_t arc)
{
    for (uint32_t end = session_counts(session).contexts; counts->contexts_seen < end;) {
        uint32_t index = counts->contexts_seen++;
        uint32_t *first =
            map_slot(&counts->first_contexts, session->shared->contexts[index].function, 0);
        *first = MIN(*first, index);
    }
    uint32_t context = map_get(&counts->first_contexts, session->shared->arcs[arc].caller, 0);
    return context == MAP_ABSENT ? 0 : context;
}

static void add_calls(struct counts *counts, const struct session *session,
                      const struct harvest *harvest)
{
    const struct recording_settings *settings = &session->settings;
    const struct harvested_node *nodes = harvest->nodes.items;
    for (size_t i = 1; i < harvest->nodes.count; i++) {
        const uint64_t *cost = harvest->inclusive.items + i * harvest->columns;
        if (i + NODES_AHEAD < harvest->nodes.count)
            prefetch_call(counts, settings->event_count, nodes[i + NODES_AHEAD].arc);
        /* A member's cost is shared among its calls, unless they all came before this harvest. */
        if (!nodes[i].own_calls &&
            ((nodes[i].is_member && nodes[i].entries) || !row_has_any(cost, settings->event_count)))
            continue;
        uint32_t caller = nodes[i].is_member ? caller_of_member(counts, session, nodes[i].arc)
                                             : nodes[nodes[i].parent].context;
        uint64_t *sums = add_call(counts, settings->event_count,
                                  (struct counted_call){nodes[i].own_calls, nodes[i].arc, caller,
                                                        nodes[i].context, nodes[i].is_member});
        if (nodes[i].is_first || nodes[i].is_member)
            add_share(settings, sums, cost, 1, 1);
    }
    for (size_t i = 0; i < harvest->calls.count; i++) {
        struct harvested_call call = harvest->calls.items[i];
        uint32_t exit =
            session->layouts.items[nodes[call.from].function].exits.items[call.exit].index;
        uint32_t arc = session->shared->exits[exit].arc;
        uint64_t *sums =
            add_call(counts, settings->event_count,
                     (struct counted_call){call.count, arc, nodes[call.from].context,
                                           nodes[call.to].context, nodes[call.to].is_member});
        if (nodes[call.to].is_member)
            add_share(settings, sums, harvest->inclusive.items + call.to * harvest->columns,
                      call.count, nodes[call.to].entries);
    }
}

void counts_add(struct counts *counts, const struct session *session, const struct harvest *harvest)
{
    counts->site_counter_count = session->settings.site_counters;
    VECTOR_LENGTHEN(&counts->first_rows, harvest->site_count);
    add_bookings(counts, harvest);
    if (!session->settings.cachegrind)
        add_calls(counts, session, harvest);
}

struct counted_exits counts_of_context(const struct counts *counts, const struct session *session,
                                       uint32_t context, count_vector *room)
{
    const count_vector *sums = &counts->contexts.items[context];
    uint32_t function = sums->count ? session->shared->contexts[context].function : UINT32_MAX;
    if (function >= session->layouts.count)
        return (struct counted_exits){0};
    const struct function_layout *layout = &session->layouts.items[function];
    size_t count = MIN(sums->count, layout->exits.count);
    VECTOR_RESERVE(room, count + 1);
    balance_complete(layout, memcpy(room->items, sums->items, count * sizeof *room->items), count);
    return (struct counted_exits){room->items, layout->exits.items, count};
}

const uint64_t *counts_of_site(const struct counts *counts, uint32_t context, uint32_t site)
{
    size_t found = find_row(counts, context, site);
    return found ? counts->site_counters.items + (found - 1) * counts->site_counter_count : NULL;
}

void counts_finish_calls(struct counts *counts, const struct session *session)
{
    const struct counted_call *calls = counts->calls.items;
    size_t events = session->settings.event_count;
    VECTOR(uint32_t) outer = {0};
    struct map roots = {0}; /* by context: a call that sums all of its cost as a root */
    for (uint32_t i = 0; i < counts->calls.count; i++) {
        uint8_t kind = session->shared->arcs[calls[i].arc].kind;
        if (kind == ARC_OUTER)
            VECTOR_PUSH(&outer, i);
        else if (kind == ARC_THREAD)
            *map_slot(&roots, calls[i].callee, 0) = i;
    }
    /* A root comes before the one that it has returned to. */
    for (size_t i = 0; i < outer.count; i++) {
        const struct counted_call *call = &calls[outer.items[i]];
        uint32_t former = map_get(&roots, call->callee, 0), next = map_get(&roots, call->caller, 0);
        uint64_t all = 0;
        for (size_t k = 0; k < outer.count; k++)
            all += calls[outer.items[k]].callee == call->callee ? calls[outer.items[k]].count : 0;
        if (former == MAP_ABSENT)
            continue;
        const uint64_t *cost = counts->inclusive.items + former * events;
        add_share(&session->settings, counts->inclusive.items + outer.items[i] * events, cost,
                  call->count, all);
        if (next != MAP_ABSENT && next != former)
            add_share(&session->settings, counts->inclusive.items + next * events, cost,
                      call->count, all);
    }
    VECTOR_FREE(&outer);
    map_free(&roots);
}

static void free_calls(struct counts *counts)
{
    hash_index_free(&counts->call_index);
    VECTOR_FREE(&counts->calls);
    VECTOR_FREE(&counts->inclusive);
}

void counts_replace_calls(struct counts *counts, const struct session *session,
                          const counted_calls *calls)
{
    free_calls(counts);
    for (size_t i = 0; i < calls->count; i++)
        add_call(counts, session->settings.event_count, calls->items[i]);
}

void counts_forget_exits(struct counts *counts)
{
    for (size_t i = 0; i < counts->contexts.count; i++)
        VECTOR_FREE(&counts->contexts.items[i]);
    VECTOR_FREE(&counts->contexts);
    VECTOR_FREE(&counts->first_rows);
    map_free(&counts->other_rows);
    VECTOR_FREE(&counts->sites);
    VECTOR_FREE(&counts->site_counters);
}

void counts_free(struct counts *counts)
{
    counts_forget_exits(counts);
    free_calls(counts);
    map_free(&counts->first_contexts);
    counts->contexts_seen = 0;
}
