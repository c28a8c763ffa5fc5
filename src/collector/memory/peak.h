/* The heap's size over time, and who held what at its exact peak, in constant time for each change.
 * Of equal peaks the last counts. Freestanding; the caller locks. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_PEAK_H
#define FINEGRIND_COLLECTOR_MEMORY_PEAK_H

#include "protocol/memory.h"

static inline void peak_catch_up(const struct heap_totals *totals, struct heap_counters *counters)
{
    counters->peak_bytes = heap_counters_at_peak(counters, totals);
    counters->peak_number = totals->peak_number;
}

static inline void peak_widen_span(struct heap_span *span, struct heap_moment moment)
{
    if (!span->most.clock || moment.live_bytes < span->least.live_bytes)
        span->least = moment;
    if (moment.live_bytes >= span->most.live_bytes)
        span->most = moment;
}

/* Makes each span twice as long. */
void peak_join_spans(struct heap_totals *totals);

static inline void peak_tick(struct heap_totals *totals, uint64_t bytes)
{
    totals->now.clock += bytes;
    while (totals->now.clock >> totals->span_shift >= RECORDING_HEAP_SPANS)
        peak_join_spans(totals);
    peak_widen_span(&totals->spans[totals->now.clock >> totals->span_shift], totals->now);
}

static inline void peak_add(struct heap_totals *totals, struct heap_counters *counters,
                            uint64_t bytes)
{
    peak_catch_up(totals, counters);
    counters->live_bytes += bytes;
    totals->now.live_bytes += bytes;
    if (totals->now.live_bytes >= totals->peak_bytes) {
        totals->peak_bytes = totals->now.live_bytes;
        totals->peak_number++;
    }
    peak_tick(totals, bytes);
}

static inline void peak_subtract(struct heap_totals *totals, struct heap_counters *counters,
                                 uint64_t bytes)
{
    peak_catch_up(totals, counters);
    counters->live_bytes -= bytes;
    totals->now.live_bytes -= bytes;
    peak_tick(totals, bytes);
}

#endif
