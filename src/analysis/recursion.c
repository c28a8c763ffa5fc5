/* What the levels of recursion in function names add to the stacks. */
#include "analysis/function_name.h"
#include "analysis/stages.h"
#include "analysis/values.h"

bool *recursion_find_repeats(const struct profile *profile)
{
    bool *is_repeat = memory_zeroed(profile->functions.count, sizeof *is_repeat);
    bool any = false;
    for (size_t i = 0; i < profile->functions.count; i++) {
        is_repeat[i] =
            function_name_is_repeat(profile_name(profile, profile->functions.items[i].name));
        any |= is_repeat[i];
    }
    if (any)
        return is_repeat;
    free(is_repeat);
    return NULL;
}

/* Adds a call to its arc, and to those into the inlined frames that make it. */
static void add_call(const struct analysis *analysis, const struct graph_facts *facts, size_t row,
                     cost_value *arc_values)
{
    const struct profile_call *call = &analysis->profile->calls.items[row];
    const struct analysis_frame *frames = analysis->frames.items;
    uint32_t callee = analysis_function_of(analysis, call->callee, PROFILE_NONE), inner = callee;
    for (uint32_t at = analysis_frame_of(analysis, call->caller, call->inlined); at != PROFILE_NONE;
         inner = frames[at].function, at = frames[at].parent)
        if (leads_back(analysis, facts, frames[at].function, callee))
            values_add(arc_values + analysis_find_arc(analysis, frames[at].function, inner) *
                                        analysis->event_count,
                       profile_call_values(analysis->profile, row), analysis->event_count);
}

cost_value *recursion_first_rounds(const struct analysis *analysis, const struct graph_facts *facts)
{
    const struct profile *profile = analysis->profile;
    bool *is_repeat =
        analysis->options.grouping == GROUP_BY_FUNCTION ? recursion_find_repeats(profile) : NULL;
    if (!is_repeat)
        return NULL;
    cost_value *values = values_allocate(analysis->arcs.count, analysis->event_count);
    values_add(values, analysis->arc_values, analysis->arcs.count * analysis->event_count);
    for (size_t row = 0; row < profile->calls.count; row++) {
        const struct profile_call *call = &profile->calls.items[row];
        /* --skip-direct-rec leaves a function's calls of itself at its own level. */
        if (analysis_counts_part(analysis, call->part) && !is_repeat[call->caller] &&
            call->caller != call->callee)
            add_call(analysis, facts, row, values);
    }
    free(is_repeat);
    return values;
}

void recursion_raise_arcs(struct analysis *analysis, cost_value *first_rounds)
{
    size_t events = analysis->event_count;
    for (size_t i = 0; first_rounds && i < analysis->arcs.count * events; i++) {
        /* A function whose levels were not kept apart gives itself away by a figure too large. */
        struct analysis_arc arc = analysis->arcs.items[i / events];
        if (first_rounds[i] > analysis->arc_values[i] &&
            !profile_event_is_sampled(analysis->profile, i % events) &&
            first_rounds[i] <= analysis_inclusive(analysis, arc.caller)[i % events] &&
            first_rounds[i] <= analysis_inclusive(analysis, arc.callee)[i % events])
            analysis->arc_values[i] = first_rounds[i];
    }
    free(first_rounds);
}

void recursion_mark_flattened(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct analysis_function *functions = analysis->functions.items;
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct profile_stack node = profile->stacks.items[i];
        if (node.parent == PROFILE_NONE || node.call_address ||
            !analysis_counts_part(analysis, node.part))
            continue;
        uint32_t function = analysis_function_of(analysis, node.function, PROFILE_NONE);
        functions[function].is_flattened = functions[function].cycle;
        analysis->flattens_loops |= functions[function].is_flattened;
    }
    const struct analysis_frame *frames = analysis->frames.items;
    for (size_t i = 0; i < analysis->frames.count; i++) {
        struct analysis_function *function = &functions[frames[i].function];
        function->is_flattened |= functions[frames[frames[i].root].function].is_flattened;
        function->estimated |= function->is_flattened;
    }
    for (size_t i = 0; i < analysis->arcs.count; i++) {
        struct analysis_arc *arc = &analysis->arcs.items[i];
        arc->estimated |= arc->recursive && functions[arc->callee].is_flattened;
    }
}
