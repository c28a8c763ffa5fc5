#include "recorder/memory/heap_rows.h"

#include "profile/lacks.h"

#include <inttypes.h>

static struct recording_origin *origin_at(const struct session *session, uint32_t origin)
{
    return &recording_memory_of(session->shared)->origins[origin];
}

bool heap_rows_read(const struct session *session, uint32_t origin, bool is_end, uint64_t *row)
{
    const struct recording_memory *memory = recording_memory_of(session->shared);
    if (origin <= memory->inherited_origins || !session->settings.heap)
        return false;
    struct heap_counters counters = memory->origins[origin].counters;
    const uint8_t *column = session->settings.column;
    return (row[column[EVENT_Allocs]] = counters.blocks) |
           (row[column[EVENT_AllocBytes]] = counters.bytes) |
           (row[column[EVENT_PeakBytes]] =
                is_end ? heap_counters_at_peak(&counters, &memory->totals) : 0) |
           (row[column[EVENT_LeakBytes]] = is_end ? counters.live_bytes : 0) |
           (row[column[EVENT_ShortAllocs]] = counters.short_lived) |
           (row[column[EVENT_Reallocs]] = counters.resized);
}

struct builder {
    struct conversion *conversion;
    struct harvest harvest;
    struct map nodes; /* by origin */
    VECTOR(uint32_t) chain;
};

static uint32_t parent_of(const struct session *session, uint32_t origin)
{
    uint32_t parent = origin_at(session, origin)->parent;
    return parent < origin ? parent : 0;
}

static uint32_t checked_arc(const struct conversion *conversion, uint32_t origin)
{
    uint32_t arc = origin_at(conversion->session, origin)->arc;
    return arc < conversion->limit.arcs ? arc : 0;
}

static uint32_t node_of_path(struct builder *builder, uint32_t origin)
{
    const struct conversion *conversion = builder->conversion;
    const struct session *session = conversion->session;
    uint32_t node = MAP_ABSENT;
    for (; origin && (node = map_get(&builder->nodes, origin, 0)) == MAP_ABSENT;
         origin = parent_of(session, origin))
        VECTOR_PUSH(&builder->chain, origin);
    for (node = origin ? node : 0; builder->chain.count;) {
        origin = builder->chain.items[--builder->chain.count];
        const struct recording_origin *path = origin_at(session, origin);
        uint32_t index = path->context < conversion->limit.contexts ? path->context : 0;
        struct recording_context context = conversion_context(conversion, index);
        uint32_t arc = checked_arc(conversion, origin);
        node = harvest_add_node(
            &builder->harvest,
            (struct harvested_node){.parent = node,
                                    .arc = arc,
                                    .context = index,
                                    .function = context.function % RECORDING_FUNCTION_LIMIT,
                                    .is_first = shared_flag(&path->is_first),
                                    .is_member = shared_flag(&path->is_member),
                                    .is_hosted = context.host});
        *map_slot(&builder->nodes, origin, 0) = node;
    }
    return node;
}

static void add_cost(struct conversion *conversion, const struct harvested_node *caller,
                     uint32_t index, const uint64_t *row)
{
    struct profile *profile = conversion->profile;
    const struct recording_arc *arc = &conversion->session->shared->arcs[index];
    struct payer payer = conversion_payer(conversion, caller->context, arc->object, arc->address);
    struct profile_cost cost = {
        .place = naming_place(conversion->naming, payer.at.object, payer.at.address),
        .inlined = naming_inlined(conversion->naming, payer.at.object, payer.at.address),
        .function = conversion_context_function(conversion, payer.context)};
    cost_value *sums = profile_cost_values(profile, profile_cost_row(profile, &cost));
    for (size_t event = 0; event < profile->events.count; event++)
        sums[event] = (cost_value)((uint64_t)sums[event] + row[event]);
}

void heap_rows_add(struct conversion *conversion, struct counts *counts, struct tree_stacks *stacks,
                   const uint32_t *origins, size_t count, bool is_end)
{
    const struct session *session = conversion->session;
    struct builder builder = {conversion, .harvest.columns = session->settings.event_count + 1U};
    struct harvest *harvest = &builder.harvest;
    harvest_add_node(harvest, (struct harvested_node){0});
    for (size_t i = 0; i < count; i++)
        node_of_path(&builder, parent_of(session, origins[i]));
    /* An allocation is like skipped code, whose cost goes to the place of its call. */
    size_t path_count = harvest->nodes.count;
    for (size_t i = 0; i < count; i++) {
        uint32_t caller = node_of_path(&builder, parent_of(session, origins[i]));
        uint32_t arc = checked_arc(conversion, origins[i]);
        size_t node = harvest_add_node(
            harvest, (struct harvested_node){.parent = caller, .arc = arc, .is_hosted = true});
        heap_rows_read(session, origins[i], is_end, harvest_self(harvest, node));
        add_cost(conversion, &harvest->nodes.items[caller], arc, harvest_self(harvest, node));
    }
    harvest_sum_subtrees(harvest);
    if (session->settings.stacks)
        tree_stacks_add(stacks, conversion, harvest);
    harvest->nodes.count = path_count;
    counts_add(counts, session, harvest);
    harvest_free(harvest);
    map_free(&builder.nodes);
    VECTOR_FREE(&builder.chain);
}

static void add_point(struct profile *profile, struct heap_moment moment)
{
    size_t count = profile->heap_points.count;
    if (!count || moment.clock > profile->heap_points.items[count - 1].clock)
        VECTOR_PUSH(&profile->heap_points,
                    (struct profile_heap_point){moment.clock, moment.live_bytes, 0});
}

#define CURE "keep its symbols, or name its own allocator with --alloc-fn"

void heap_rows_conclude(const struct session *session, struct profile *profile)
{
    const struct recording_memory *memory = recording_memory_of(session->shared);
    bool saw_none = !memory->allocator_calls && !memory->failures;
    if (saw_none && !memory->allocator_count)
        lack_describe_heap(profile, "no allocator was found in the program" LACK_OF_HEAP "; " CURE);
    else if (saw_none && session->settings.heap && shared_flag(&memory->has_missed_blocks))
        lack_describe_heap(profile,
                           "the program allocated only while instrumentation was off" LACK_OF_HEAP);
    else if (saw_none && session->settings.heap)
        lack_describe_heap(profile, "the program called no known allocator" LACK_OF_HEAP "; " CURE);
    if (memory->unsized_blocks)
        lack_describe_heap(profile,
                           "%" PRIu64 " block%s of --alloc-fn count%s as 0 bytes; if an argument "
                           "has the size, give its number, as in --alloc-fn=NAME:2",
                           memory->unsized_blocks, memory->unsized_blocks == 1 ? "" : "s",
                           memory->unsized_blocks == 1 ? "s" : "");
    if (memory->bad_frees)
        lack_describe_heap(
            profile,
            "%" PRIu64
            " bad free%s: a double free, or one of an unknown pointer, is left out of the totals",
            memory->bad_frees, memory->bad_frees == 1 ? "" : "s");
    if (memory->failures)
        lack_describe_heap(profile, "%" PRIu64 " failed allocation%s left out of the totals",
                           memory->failures, memory->failures == 1 ? " is" : "s are");
    if (!session->settings.heap)
        return;
    add_point(profile, (struct heap_moment){0});
    for (size_t i = 0; i < RECORDING_HEAP_SPANS; i++) {
        struct heap_span span = memory->totals.spans[i];
        add_point(profile, span.least.clock < span.most.clock ? span.least : span.most);
        add_point(profile, span.least.clock < span.most.clock ? span.most : span.least);
    }
    add_point(profile, memory->totals.now);
}
