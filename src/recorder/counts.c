#include "recorder/counts.h"

#include "recorder/row.h"

#include <sys/param.h>

enum {
    NODES_AHEAD = 8
};

static void add_booking(struct counts *counts, uint32_t context,
                        const struct harvested_booking *booking)
{
    uint32_t *row = map_slot(&counts->site_rows, context, booking->site);
    if (*row == MAP_ABSENT) {
        *row = (uint32_t)counts->site_counters.count;
        VECTOR_PUSH(&counts->sites, (struct counted_site){context, booking->site});
        VECTOR_LENGTHEN(&counts->site_counters, *row + counts->site_counter_count);
    }
    row_add(counts->site_counters.items + *row, booking->counters, counts->site_counter_count);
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

static void add_calls(struct counts *counts, const struct session *session,
                      const struct harvest *harvest)
{
    const struct recording_settings *settings = &session->settings;
    const struct harvested_node *nodes = harvest->nodes.items;
    for (size_t i = 1; i < harvest->nodes.count; i++) {
        const uint64_t *cost = harvest->inclusive.items + i * harvest->columns;
        if (i + NODES_AHEAD < harvest->nodes.count)
            prefetch_call(counts, settings->event_count, nodes[i + NODES_AHEAD].arc);
        if (!nodes[i].own_calls &&
            (nodes[i].is_member || !row_has_any(cost, settings->event_count)))
            continue;
        uint64_t *sums =
            add_call(counts, settings->event_count,
                     (struct counted_call){nodes[i].own_calls, nodes[i].arc,
                                           nodes[nodes[i].parent].context, nodes[i].context});
        if (nodes[i].is_first)
            add_share(settings, sums, cost, 1, 1);
    }
    for (size_t i = 0; i < harvest->calls.count; i++) {
        struct harvested_call call = harvest->calls.items[i];
        uint32_t exit =
            session->layouts.items[nodes[call.from].function].exits.items[call.exit].index;
        uint32_t arc = session->shared->exits[exit].arc % RECORDING_ARC_LIMIT;
        uint64_t *sums = add_call(counts, settings->event_count,
                                  (struct counted_call){call.count, arc, nodes[call.from].context,
                                                        nodes[call.to].context});
        if (nodes[call.to].is_member)
            add_share(settings, sums, harvest->inclusive.items + call.to * harvest->columns,
                      call.count, nodes[call.to].entries);
    }
}

void counts_add(struct counts *counts, const struct session *session, const struct harvest *harvest)
{
    counts->site_counter_count = session->settings.site_counters;
    for (size_t i = 0; i < harvest->bookings.count; i++) {
        const struct harvested_booking *booking = &harvest->bookings.items[i];
        add_booking(counts, harvest->nodes.items[booking->node].context, booking);
    }
    if (!session->settings.cachegrind)
        add_calls(counts, session, harvest);
}

/* NULL if the context has no counts. */
static const struct function_layout *layout_of(const struct counts *counts,
                                               const struct session *session, uint32_t context)
{
    bool has_any = counts->contexts.items[context].count;
    uint32_t function = has_any ? session->shared->contexts[context].function : UINT32_MAX;
    return function < session->layouts.count ? &session->layouts.items[function] : NULL;
}

void counts_complete_exits(struct counts *counts, const struct session *session)
{
    for (uint32_t context = 1; context < counts->contexts.count; context++)
        balance_complete(layout_of(counts, session, context), counts->contexts.items[context].items,
                      counts_of_context(counts, session, context).count);
}

struct counted_exits counts_of_context(const struct counts *counts, const struct session *session,
                                       uint32_t context)
{
    const count_vector *sums = &counts->contexts.items[context];
    const struct function_layout *layout = layout_of(counts, session, context);
    return layout ? (struct counted_exits){sums->items, layout->exits.items,
                                           MIN(sums->count, layout->exits.count)}
                  : (struct counted_exits){0};
}

const uint64_t *counts_of_site(const struct counts *counts, uint32_t context, uint32_t site)
{
    uint32_t row = map_get(&counts->site_rows, context, site);
    return row == MAP_ABSENT ? NULL : counts->site_counters.items + row;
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
    map_free(&counts->site_rows);
    VECTOR_FREE(&counts->sites);
    VECTOR_FREE(&counts->site_counters);
}

void counts_free(struct counts *counts)
{
    counts_forget_exits(counts);
    free_calls(counts);
}
