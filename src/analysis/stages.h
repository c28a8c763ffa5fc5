/* The stages of analysis_build, in order. Private to this folder. */
#ifndef FINEGRIND_ANALYSIS_STAGES_H
#define FINEGRIND_ANALYSIS_STAGES_H

#include "analysis/analysis.h"

/* Fills functions, frames and edges from the profile's rows. */
void frames_build(struct analysis *analysis);

/* The inlined function with this name, tidied file and object, or MAP_ABSENT. */
uint32_t frames_find_inlined(const struct analysis *analysis, struct profile_function key);

/* What the two ways to inclusive cost share. */
struct graph_facts {
    const uint32_t *components; /* for each function, with inlined ones as nodes of the graph */
    const cost_value *enclosed; /* for each frame, its self cost and that of the frames within */
};

/* Whether a call to the real function `callee` can lead back to `caller`. */
static inline bool leads_back(const struct analysis *analysis, const struct graph_facts *facts,
                              uint32_t caller, uint32_t callee)
{
    if (analysis->functions.items[caller].inlined)
        return facts->components[caller] == facts->components[callee];
    return analysis_same_cycle(analysis, caller, callee);
}

/* Replaces the inclusive cost of functions and says anew which are estimated. Adds to arcs the
 * calls that lead back. */
void inclusive_from_stacks(struct analysis *analysis, const struct graph_facts *facts);

/* Gives inlined functions the inclusive cost that a recording has summed for them, if any. */
void inclusive_from_totals(struct analysis *analysis);

/* Marks as estimated the functions that stacks show side by side in place of a loop of tail calls,
 * with their inlined functions and the loop's arcs. */
void recursion_mark_flattened(struct analysis *analysis);

/* Sets `count_estimated`. */
void passages_mark(struct analysis *analysis);

/* Stacks fold a recursion's later rounds into earlier ones, and so take their cost from under the
 * call that closes the cycle. The calls of a function's first round still hold it, and never lie
 * within each other. The first returns the arcs' costs with those calls, or NULL if rounds are not
 * kept apart; the second takes what is larger than the stacks' figure, and frees them. */
cost_value *recursion_first_rounds(const struct analysis *analysis,
                                   const struct graph_facts *facts);
void recursion_raise_arcs(struct analysis *analysis, cost_value *first_rounds);

/* For each function of the profile, whether it is f'2 or deeper; to be freed. NULL if none is,
 * since recursion levels may then not have been kept apart. */
bool *recursion_find_repeats(const struct profile *profile);

/* Returns MAP_ABSENT if there is no such arc. */
static inline uint32_t analysis_find_arc(const struct analysis *analysis, uint32_t caller,
                                         uint32_t callee)
{
    uint32_t low = analysis->first_arc[caller];
    for (uint32_t count = analysis->first_arc[caller + 1] - low; count > 1; count -= count / 2)
        low += analysis->arcs.items[low + count / 2].callee <= callee ? count / 2 : 0;
    return low < analysis->first_arc[caller + 1] && analysis->arcs.items[low].callee == callee
               ? low
               : MAP_ABSENT;
}

#endif
