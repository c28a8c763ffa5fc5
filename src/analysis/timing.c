#include "analysis/timing.h"

#include "analysis/margin.h"
#include "analysis/values.h"

#include <math.h>

#define LEAST_SHARE 0.02

/* Two functions' time for an instruction differs more than one function's in two builds. */
#define FACTOR_BETWEEN_FUNCTIONS 1.5
#define FACTOR_BETWEEN_BUILDS 1.15

static uint32_t first_of_kind(const struct profile *profile, const uint32_t *events, size_t count,
                              bool sampled)
{
    for (size_t i = 0; i < count + profile->events.count; i++) {
        uint32_t event = i < count ? events[i] : (uint32_t)(i - count);
        if (profile->events.items[event].sampled == sampled)
            return event;
    }
    return PROFILE_NONE;
}

bool timing_open(struct timing *timing, const struct analysis *analysis, const uint32_t *events,
                 size_t event_count)
{
    *timing =
        (struct timing){analysis, first_of_kind(analysis->profile, events, event_count, false),
                        first_of_kind(analysis->profile, events, event_count, true)};
    return timing->count_event != PROFILE_NONE && timing->time_event != PROFILE_NONE;
}

struct measures {
    double count, time, margin;
};

/* NULL values count as 0. */
static struct measures measure(const struct timing *timing, const cost_value *values)
{
    cost_value time = values ? values[timing->time_event] : 0;
    return (struct measures){values ? (double)values[timing->count_event] : 0, (double)time,
                             margin_of_cost(timing->analysis, timing->time_event, time)};
}

/* `model` gives the expected time for each count. */
static double judge(struct measures actual, struct measures model, double all_time, double factor)
{
    if (model.count <= 0)
        return 0;
    double scale = actual.count / model.count, expected = model.time * scale;
    double excess = actual.time - expected;
    bool is_sure = fabs(excess) > hypot(actual.margin, model.margin * scale);
    bool is_notable = fabs(excess) >= LEAST_SHARE * all_time &&
                      fmax(actual.time, expected) >= factor * fmin(actual.time, expected);
    return is_sure && is_notable ? excess : 0;
}

double timing_excess(const struct timing *timing, uint32_t function)
{
    struct measures all = measure(timing, timing->analysis->totals);
    return judge(measure(timing, analysis_self(timing->analysis, function)), all, all.time,
                 FACTOR_BETWEEN_FUNCTIONS);
}

double timing_change_excess(const struct timing timings[SIDE_COUNT], struct function_pair pair)
{
    struct measures own[SIDE_COUNT], all[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct analysis *analysis = timings[side].analysis;
        uint32_t function = pair.function[side];
        own[side] = measure(&timings[side],
                            function == PROFILE_NONE ? NULL : analysis_self(analysis, function));
        all[side] = measure(&timings[side], analysis->totals);
    }
    double all_time = fmax(all[SIDE_OLD].time, all[SIDE_NEW].time);
    /* The kernel has time and no count in either run. */
    if (own[SIDE_OLD].count == 0 && own[SIDE_NEW].count == 0)
        own[SIDE_OLD].count = own[SIDE_NEW].count = 1;
    return own[SIDE_OLD].count > 0
               ? judge(own[SIDE_NEW], own[SIDE_OLD], all_time, FACTOR_BETWEEN_BUILDS)
               : judge(own[SIDE_NEW], all[SIDE_OLD], all_time, FACTOR_BETWEEN_FUNCTIONS);
}

static int compare_disagreements(const void *left, const void *right)
{
    const struct disagreement *a = left, *b = right;
    int order = COMPARE(fabs(b->excess), fabs(a->excess));
    if (order == 0)
        order = COMPARE(b->excess, a->excess);
    return order ? order : COMPARE(a->subject, b->subject);
}

static void add(disagreements *list, uint32_t subject, double excess)
{
    if (excess != 0)
        VECTOR_PUSH(list, (struct disagreement){subject, excess});
}

static disagreements sorted(disagreements list)
{
    if (list.count > 0)
        qsort(list.items, list.count, sizeof *list.items, compare_disagreements);
    return list;
}

disagreements timing_list(const struct timing *timing)
{
    disagreements list = {0};
    for (uint32_t i = 0; i < timing->analysis->functions.count; i++)
        add(&list, i, timing_excess(timing, i));
    return sorted(list);
}

disagreements timing_list_changes(const struct timing timings[SIDE_COUNT],
                                  const struct pairing *pairing)
{
    disagreements list = {0};
    for (uint32_t i = 0; i < pairing->pairs.count; i++)
        add(&list, i, timing_change_excess(timings, pairing->pairs.items[i]));
    return sorted(list);
}
