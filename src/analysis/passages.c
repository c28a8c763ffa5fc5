/* Generated code that other generated code has entered by a jump. A recording counts its returns in
 * place of such calls. */
#include "analysis/stages.h"

#include <string.h>

static bool is_generated(const struct profile *profile, uint32_t function)
{
    uint32_t object = profile->functions.items[function].object;
    return strcmp(profile_name(profile, profile->objects.items[object].path), PROFILE_JIT_OBJECT) ==
           0;
}

static void mark(struct analysis *analysis, uint32_t from, uint32_t to)
{
    if (!is_generated(analysis->profile, from) || !is_generated(analysis->profile, to))
        return;
    uint32_t caller = analysis_function_of(analysis, from, PROFILE_NONE);
    uint32_t callee = analysis_function_of(analysis, to, PROFILE_NONE);
    uint32_t arc = analysis_find_arc(analysis, caller, callee);
    if (arc != MAP_ABSENT)
        analysis->has_estimated_counts = analysis->arcs.items[arc].count_estimated =
            analysis->functions.items[callee].count_estimated = true;
}

void passages_mark(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    /* Only whole stacks tell such calls from real ones. */
    bool can_tell = analysis->has_stacks && !profile->stacks_merged;
    for (size_t i = 0; can_tell && i < profile->stacks.count; i++) {
        struct profile_stack node = profile->stacks.items[i];
        if (node.parent != PROFILE_NONE && !node.call_address && !node.count &&
            analysis_counts_part(analysis, node.part))
            mark(analysis, profile->stacks.items[node.parent].function, node.function);
    }
    for (size_t i = 0; !can_tell && i < profile->calls.count; i++) {
        const struct profile_call *call = &profile->calls.items[i];
        if (!call->place.address && analysis_counts_part(analysis, call->part))
            mark(analysis, call->caller, call->callee);
    }
}
