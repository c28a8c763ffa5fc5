/* What every report starts from: functions with self and inclusive cost, and the arcs between them.
 *
 * Each row has one value for each event of the profile, in a parallel array.
 * Building takes time linear in the profile and uses no recursion.
 *
 * Inclusive cost comes from the stacks where the profile has them: a function counts once on each
 * path. Otherwise it is self cost plus the calls that leave the function's cycle. */
#ifndef FINEGRIND_ANALYSIS_ANALYSIS_H
#define FINEGRIND_ANALYSIS_ANALYSIS_H

#include "profile/profile.h"
#include "rules/figures.h"

enum grouping {
    GROUP_BY_FUNCTION,
    GROUP_BY_FILE,
    GROUP_BY_OBJECT,
    GROUP_BY_CLASS,
    GROUP_BY_PROCESS, /* by the program of the part: only self cost, and no frame for a row */
    GROUP_BY_DATA     /* after data_become_functions */
};

/* All zero gives the defaults. */
struct analysis_options {
    bool split_contexts;    /* keep f'2 and f'g apart from f */
    bool hide_inlines;      /* book inlined code to the real function */
    enum grouping grouping; /* each "function" then stands for a whole file, object and so on */
    const bool *parts;      /* for each part, whether it counts; NULL for all. Must stay valid. */
};

struct analysis_function {
    const char *name, *file, *object; /* owned by the profile */
    uint32_t object_index;            /* in the profile */
    uint32_t cycle;                   /* from 1, shared by functions that call each other; else 0 */
    uint64_t calls;                   /* recursive ones included; 0 if inlined */
    bool inlined; /* the inlined copies of a function, which are apart from its real one */
    bool is_line; /* a source line that poses as inlined; see export/line_frames.h */
    /* Its inclusive cost is not exact. Without stacks that is so where it makes calls that can lead
     * back to it, whose cost is left out; and for all callers in a gmon.out. */
    bool estimated;
    /* It may run in a wide loop of tail calls, whose functions are side by side on the stacks. */
    bool is_flattened;
    bool count_estimated; /* that of some arc to it is */
};

/* Sorted by caller. An arc to an inlined function has no count. */
struct analysis_arc {
    uint32_t caller, callee;
    uint64_t count;
    /* The callee leads back to the caller. The arc's cost is then what runs beneath it, counted
     * once; where a recording has folded the rounds, at least that much does. */
    bool recursive;
    /* If not, show none. Without stacks a recursive arc counts nested rounds again and again, and
     * stacks may have lost it altogether. */
    bool has_cost;
    bool estimated;
    /* Generated code may have entered the callee by jumps, for which its returns were counted. */
    bool count_estimated;
};

/* Keeps every walk along a chain short. Real chains are a few dozen frames deep; a longer one keeps
 * its outer frames and its innermost. */
#define ANALYSIS_DEEPEST_FRAME 255U

/* A real function, or a chain of inlined functions inside one. Parents come first. */
struct analysis_frame {
    uint32_t function;
    uint32_t parent, root; /* frames; a real function's has no parent and is its own root */
    uint32_t depth;
    bool repeated; /* its function is also that of an enclosing frame */
};

/* All calls from one frame to one real function. */
struct analysis_edge {
    uint32_t from, to; /* frames */
    uint64_t count;
};

struct analysis {
    struct profile *profile;
    struct analysis_options options;
    size_t event_count;
    bool has_inclusive;   /* there is a call graph */
    bool has_call_counts; /* ... and it was not sampled */
    bool has_stacks;      /* inclusive cost and trees come from recorded stacks */
    bool flattens_loops;  /* some function `is_flattened` */
    bool has_estimated_counts;
    cost_value *totals;
    bool *has_negative; /* for each event, whether some self cost is below zero */

    VECTOR(struct analysis_function) functions;
    cost_value *self, *inclusive;

    VECTOR(struct analysis_arc) arcs;
    cost_value *arc_values;
    uint32_t *first_arc; /* function f's arcs are first_arc[f] up to first_arc[f + 1] */

    /* The finer graph that trees and listings are made from. */
    VECTOR(struct analysis_frame) frames;
    VECTOR(struct analysis_edge) edges;
    VECTOR(cost_value) frame_values, edge_values;
    uint32_t *function_frames; /* for each function of the profile */
    struct map function_index, frame_index, inline_frames;
};

/* The profile must outlive the analysis. It only gains names. */
void analysis_build(struct analysis *analysis, struct profile *profile,
                    struct analysis_options options);
void analysis_free(struct analysis *analysis);

/* Returns a new function without cost or arcs. The name must outlive the analysis. */
uint32_t analysis_add_placeholder(struct analysis *analysis, const char *name);

/* The frame of a cost, call, stack or split row in a counted part, from its function and inlined
 * frame. */
uint32_t analysis_frame_of(const struct analysis *analysis, uint32_t function, uint32_t inlined);

/* The innermost function of such a row. */
static inline uint32_t analysis_function_of(const struct analysis *analysis, uint32_t function,
                                            uint32_t inlined)
{
    return analysis->frames.items[analysis_frame_of(analysis, function, inlined)].function;
}

static inline bool analysis_counts_part(const struct analysis *analysis, uint32_t part)
{
    return !analysis->options.parts || analysis->options.parts[part];
}

static inline bool analysis_same_cycle(const struct analysis *analysis, uint32_t a, uint32_t b)
{
    uint32_t cycle = analysis->functions.items[a].cycle;
    return a == b || (cycle && cycle == analysis->functions.items[b].cycle);
}

/* The cost to use for a share of the total. */
static inline cost_value analysis_bounded(const struct analysis *analysis, size_t event,
                                          cost_value cost)
{
    cost_value total = analysis->totals[event];
    return figure_is_capped((double)cost, (double)total, analysis->has_negative[event]) ? total
                                                                                        : cost;
}

static inline const cost_value *analysis_self(const struct analysis *analysis, size_t function)
{
    return analysis->self + function * analysis->event_count;
}

static inline const cost_value *analysis_inclusive(const struct analysis *analysis, size_t function)
{
    return analysis->inclusive + function * analysis->event_count;
}

static inline const cost_value *analysis_arc_cost(const struct analysis *analysis, size_t arc)
{
    return analysis->arc_values + arc * analysis->event_count;
}

/* The same, or NULL where the arc has none to show. */
static inline const cost_value *analysis_arc_share(const struct analysis *analysis, size_t arc)
{
    return analysis->arcs.items[arc].has_cost ? analysis_arc_cost(analysis, arc) : NULL;
}

#endif
