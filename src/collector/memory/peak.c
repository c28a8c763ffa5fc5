#include "collector/memory/peak.h"

void peak_join_spans(struct heap_totals *totals)
{
    for (unsigned i = 0; i < RECORDING_HEAP_SPANS; i++) {
        struct heap_span span = totals->spans[i];
        totals->spans[i] = (struct heap_span){0};
        if (span.most.clock) {
            peak_widen_span(&totals->spans[i / 2], span.least);
            peak_widen_span(&totals->spans[i / 2], span.most);
        }
    }
    totals->span_shift++;
}
