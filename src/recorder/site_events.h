/* The events that a site stands for; see enum recording_site_kind. These take any kind. */
#ifndef FINEGRIND_RECORDER_SITE_EVENTS_H
#define FINEGRIND_RECORDER_SITE_EVENTS_H

#include "protocol/layout.h"

struct site_event {
    uint8_t event;
    int8_t sign; /* what one count adds: 1, -1, or 0 for no event at all */
};

enum {
    SITE_LISTED_COUNTERS = 3,
    SITE_FIRST_USE_COUNTER = 2
};

/* The event for each run, then those of the counters. */
static const struct site_event site_event_table[SITE_KINDS][1 + SITE_LISTED_COUNTERS] = {
    [SITE_FETCH] = {{0}, {EVENT_I1mr, 1}, {EVENT_ILmr, 1}, {EVENT_ILdmr, 1}},
    [SITE_READ] = {{EVENT_Dr, 1}, {EVENT_D1mr, 1}, {EVENT_DLmr, 1}, {EVENT_DLdmr, 1}},
    [SITE_WRITE] = {{EVENT_Dw, 1}, {EVENT_D1mw, 1}, {EVENT_DLmw, 1}, {EVENT_DLdmw, 1}},
    [SITE_READ_DISABLED] = {{0}, {EVENT_Dr, -1}},
    [SITE_WRITE_DISABLED] = {{0}, {EVENT_Dw, -1}},
    [SITE_CONDITIONAL] = {{EVENT_Bc, 1}, {EVENT_Bcm, 1}},
    [SITE_INDIRECT] = {{EVENT_Bi, 1}, {EVENT_Bim, 1}},
    [SITE_BUS] = {{EVENT_Ge, 1}},
    [SITE_SYSCALL] = {{EVENT_sysCount, 1}, {EVENT_sysTime, 1}, {EVENT_sysCpuTime, 1}},
};

static inline struct site_event site_event_of_run(uint8_t kind)
{
    return kind < SITE_KINDS ? site_event_table[kind][0] : (struct site_event){0};
}

static inline bool site_has_cycles(uint8_t kind)
{
    return kind >= SITE_OPERATION && kind <= SITE_STORE;
}

/* The counter is below settings.site_counters. */
static inline struct site_event site_event_of_counter(const struct recording_settings *settings,
                                                      uint8_t kind, unsigned counter)
{
    if (site_has_cycles(kind) && counter < SITE_CYCLE_COUNTERS)
        return (struct site_event){
            (uint8_t)((kind == SITE_OPERATION ? EVENT_CyBase : EVENT_CyL2) + counter), 1};
    if (settings->cache_sim && settings->cache_use && kind <= SITE_WRITE &&
        counter >= SITE_FIRST_USE_COUNTER)
        return (struct site_event){(uint8_t)(EVENT_AcCost1 + counter - SITE_FIRST_USE_COUNTER), 1};
    return kind < SITE_KINDS && counter < SITE_LISTED_COUNTERS ? site_event_table[kind][1 + counter]
                                                               : (struct site_event){0};
}

/* Where the counters of one kind of site go in a row, which has one more column for events that are
 * not collected. */
struct site_columns {
    uint8_t count;
    uint8_t sum; /* takes them all */
    uint8_t columns[SITE_MOST_COUNTERS];
    int8_t signs[SITE_MOST_COUNTERS];
};

static inline struct site_columns site_columns_of(const struct recording_settings *settings,
                                                  uint8_t kind)
{
    struct site_columns of = {.count = settings->site_counters,
                              .sum = site_has_cycles(kind) ? settings->column[EVENT_Cycles]
                                                           : settings->event_count};
    for (unsigned i = 0; i < of.count; i++) {
        struct site_event event = site_event_of_counter(settings, kind, i);
        of.columns[i] = settings->column[event.event];
        of.signs[i] = event.sign;
    }
    return of;
}

static inline void site_columns_add(const struct site_columns *of, const uint64_t *counters,
                                    uint64_t *row)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < of->count; i++) {
        row[of->columns[i]] += counters[i] * (uint64_t)of->signs[i];
        sum += counters[i];
    }
    row[of->sum] += sum;
}

/* Both in one, for a booking's counters. */
static inline void site_events_add_counters(const struct recording_settings *settings, uint8_t kind,
                                            const uint64_t *counters, uint64_t *row)
{
    struct site_columns of = site_columns_of(settings, kind);
    site_columns_add(&of, counters, row);
}

/* Likewise for runs of a site. */
static inline void site_events_add_runs(const struct recording_settings *settings, uint8_t kind,
                                        uint64_t runs, uint64_t *row)
{
    struct site_event event = site_event_of_run(kind);
    row[settings->column[event.event]] += runs * (uint64_t)event.sign;
}

#endif
