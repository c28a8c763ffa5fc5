/* Turns frames and edges into functions, arcs, cycles and inclusive cost. */
#include "analysis/analysis.h"

#include "analysis/stages.h"
#include "analysis/values.h"
#include "base/graph.h"

static uint32_t function_at(const struct analysis *analysis, uint32_t frame)
{
    return analysis->frames.items[frame].function;
}

static int compare_arcs(const void *left, const void *right)
{
    const struct analysis_arc *a = left, *b = right;
    return COMPARE(hash_pair(a->caller, a->callee), hash_pair(b->caller, b->callee));
}

static void list_arcs(struct analysis *analysis)
{
    for (size_t i = 0; i < analysis->edges.count; i++) {
        struct analysis_edge edge = analysis->edges.items[i];
        VECTOR_PUSH(&analysis->arcs,
                    (struct analysis_arc){.caller = function_at(analysis, edge.from),
                                          .callee = function_at(analysis, edge.to),
                                          .count = edge.count});
    }
    for (size_t i = 0; i < analysis->frames.count; i++) {
        struct analysis_frame frame = analysis->frames.items[i];
        if (frame.parent != PROFILE_NONE)
            VECTOR_PUSH(&analysis->arcs,
                        (struct analysis_arc){.caller = function_at(analysis, frame.parent),
                                              .callee = frame.function});
    }
    struct analysis_arc *arcs = analysis->arcs.items;
    if (arcs)
        qsort(arcs, analysis->arcs.count, sizeof *arcs, compare_arcs);

    analysis->first_arc = memory_zeroed(analysis->functions.count + 1, sizeof(uint32_t));
    uint32_t kept = 0;
    for (size_t i = 0; i < analysis->arcs.count; i++) {
        analysis->functions.items[arcs[i].callee].calls += arcs[i].count;
        if (kept > 0 && compare_arcs(&arcs[kept - 1], &arcs[i]) == 0) {
            arcs[kept - 1].count += arcs[i].count;
            continue;
        }

        analysis->first_arc[arcs[i].caller + 1]++;
        arcs[kept++] = arcs[i];
    }
    analysis->arcs.count = kept;
    for (size_t function = 0; function < analysis->functions.count; function++)
        analysis->first_arc[function + 1] += analysis->first_arc[function];
    analysis->arc_values = values_allocate(kept, analysis->event_count);
}

/* An inlined function that many callers share joins them into components that are no real
 * recursion, so real functions are judged by a graph in which inlined code belongs to its host. */
static uint32_t *find_components(const struct analysis *analysis, bool real_only)
{
    size_t count = real_only ? analysis->edges.count : analysis->arcs.count;
    uint32_t *from = indices_allocate(count);
    uint32_t *to = indices_allocate(count);
    for (size_t i = 0; i < count; i++) {
        if (real_only) {
            struct analysis_edge edge = analysis->edges.items[i];
            from[i] = function_at(analysis, analysis->frames.items[edge.from].root);
            to[i] = function_at(analysis, edge.to);
        } else {
            from[i] = analysis->arcs.items[i].caller;
            to[i] = analysis->arcs.items[i].callee;
        }
    }
    uint32_t *components = graph_components(analysis->functions.count, from, to, count);
    free(from);
    free(to);
    return components;
}

static void number_cycles(struct analysis *analysis, const uint32_t *components)
{
    struct analysis_function *functions = analysis->functions.items;
    uint32_t cycle_count = 0;
    for (size_t i = 0; i < analysis->functions.count; i++) {
        if (components[i] == i)
            continue;
        if (!functions[components[i]].cycle)
            functions[components[i]].cycle = ++cycle_count;
        functions[i].cycle = functions[components[i]].cycle;
    }
}

static cost_value *arc_values(const struct analysis *analysis, uint32_t caller, uint32_t callee)
{
    return analysis->arc_values +
           analysis_find_arc(analysis, caller, callee) * analysis->event_count;
}

static void add_frame(struct analysis *analysis, const struct graph_facts *facts, size_t index)
{
    size_t events = analysis->event_count;
    struct analysis_frame frame = analysis->frames.items[index];
    const cost_value *self = analysis->frame_values.items + index * events;
    values_add(analysis->totals, self, events);
    values_add(analysis->self + frame.function * events, self, events);
    if (!frame.repeated)
        values_add(analysis->inclusive + frame.function * events, facts->enclosed + index * events,
                   events);
    if (frame.parent != PROFILE_NONE)
        values_add(arc_values(analysis, function_at(analysis, frame.parent), frame.function),
                   facts->enclosed + index * events, events);
}

/* A call's cost goes to its own arc, and to each enclosing frame that it cannot lead back to. */
static void add_edge(struct analysis *analysis, const struct graph_facts *facts, size_t index)
{
    size_t events = analysis->event_count;
    struct analysis_edge edge = analysis->edges.items[index];
    const cost_value *values = analysis->edge_values.items + index * events;
    uint32_t caller = function_at(analysis, edge.from);
    uint32_t callee = function_at(analysis, edge.to);
    uint32_t arc = analysis_find_arc(analysis, caller, callee);
    analysis->arcs.items[arc].recursive = leads_back(analysis, facts, caller, callee);
    if (!analysis->has_stacks || !analysis->arcs.items[arc].recursive)
        values_add(analysis->arc_values + arc * events, values, events);

    for (uint32_t at = edge.from; at != PROFILE_NONE; at = analysis->frames.items[at].parent) {
        struct analysis_frame frame = analysis->frames.items[at];
        if (!frame.repeated && !leads_back(analysis, facts, frame.function, callee))
            values_add(analysis->inclusive + frame.function * events, values, events);
        else if (!frame.repeated && frame.function != callee)
            analysis->functions.items[frame.function].estimated = true;
        if (frame.parent != PROFILE_NONE &&
            !leads_back(analysis, facts, function_at(analysis, frame.parent), callee))
            values_add(arc_values(analysis, function_at(analysis, frame.parent), frame.function),
                       values, events);
    }
}

static cost_value *sum_enclosed(const struct analysis *analysis)
{
    size_t events = analysis->event_count;
    cost_value *enclosed = values_allocate(analysis->frames.count, events);
    for (size_t i = analysis->frames.count; i-- > 0;) {
        values_add(enclosed + i * events, analysis->frame_values.items + i * events, events);
        uint32_t parent = analysis->frames.items[i].parent;
        if (parent != PROFILE_NONE)
            values_add(enclosed + parent * events, enclosed + i * events, events);
    }
    return enclosed;
}

static void judge_arcs(struct analysis *analysis)
{
    struct analysis_function *functions = analysis->functions.items;
    bool shared_out = analysis->profile->calls_estimated;
    for (size_t i = 0; i < analysis->arcs.count; i++) {
        struct analysis_arc *arc = &analysis->arcs.items[i];
        arc->has_cost = !arc->recursive ||
                        (analysis->has_stacks &&
                         !values_are_zero(analysis_arc_cost(analysis, i), analysis->event_count));
        arc->estimated =
            shared_out || (functions[arc->callee].inlined && functions[arc->callee].estimated);
        functions[arc->caller].estimated |= shared_out;
    }
}

void analysis_build(struct analysis *analysis, struct profile *profile,
                    struct analysis_options options)
{
    size_t events = profile->events.count;
    bool has_calls = profile->has_call_graph && options.grouping != GROUP_BY_PROCESS;
    *analysis = (struct analysis){
        .profile = profile,
        .options = options,
        .event_count = events,
        .has_call_counts = has_calls && !profile->sampled,
        .totals = values_allocate(1, events),
        .has_negative = memory_zeroed(events, sizeof(bool)),
    };
    frames_build(analysis);
    analysis->has_inclusive = has_calls || analysis->has_stacks;
    analysis->self = values_allocate(analysis->functions.count, events);
    analysis->inclusive = values_allocate(analysis->functions.count, events);
    list_arcs(analysis);

    uint32_t *components = find_components(analysis, false);
    if (analysis->inline_frames.count > 0 && options.grouping == GROUP_BY_FUNCTION) {
        uint32_t *real_components = find_components(analysis, true);
        number_cycles(analysis, real_components);
        free(real_components);
    } else {
        number_cycles(analysis, components);
    }

    cost_value *enclosed = sum_enclosed(analysis);
    struct graph_facts facts = {components, enclosed};
    for (size_t frame = 0; frame < analysis->frames.count; frame++)
        add_frame(analysis, &facts, frame);
    for (size_t edge = 0; edge < analysis->edges.count; edge++)
        add_edge(analysis, &facts, edge);
    if (analysis->has_stacks) {
        cost_value *first_rounds = recursion_first_rounds(analysis, &facts);
        inclusive_from_stacks(analysis, &facts);
        recursion_raise_arcs(analysis, first_rounds);
    }
    judge_arcs(analysis);
    inclusive_from_totals(analysis);
    if (profile->tail_loops_flattened && has_calls && analysis->has_stacks)
        recursion_mark_flattened(analysis);
    if (analysis->has_call_counts)
        passages_mark(analysis);
    free(enclosed);
    free(components);
}

static cost_value *with_zero_row(cost_value *rows, size_t count, size_t events)
{
    rows = memory_resize(rows, count + 1, events * sizeof *rows);
    memset(rows + count * events, 0, events * sizeof *rows);
    return rows;
}

uint32_t analysis_add_placeholder(struct analysis *analysis, const char *name)
{
    uint32_t index = (uint32_t)analysis->functions.count;
    const char *unknown = profile_name(analysis->profile, PROFILE_UNKNOWN);
    VECTOR_PUSH(&analysis->functions,
                (struct analysis_function){.name = name, .file = unknown, .object = unknown});
    analysis->self = with_zero_row(analysis->self, index, analysis->event_count);
    analysis->inclusive = with_zero_row(analysis->inclusive, index, analysis->event_count);
    analysis->first_arc = memory_resize(analysis->first_arc, index + 2, sizeof(uint32_t));
    analysis->first_arc[index + 1] = analysis->first_arc[index];
    return index;
}

void analysis_free(struct analysis *analysis)
{
    free(analysis->totals);
    free(analysis->has_negative);
    free(analysis->self);
    free(analysis->inclusive);
    free(analysis->arc_values);
    free(analysis->first_arc);
    free(analysis->function_frames);
    VECTOR_FREE(&analysis->functions);
    VECTOR_FREE(&analysis->arcs);
    VECTOR_FREE(&analysis->frames);
    VECTOR_FREE(&analysis->edges);
    VECTOR_FREE(&analysis->frame_values);
    VECTOR_FREE(&analysis->edge_values);
    map_free(&analysis->function_index);
    map_free(&analysis->frame_index);
    map_free(&analysis->inline_frames);
}
