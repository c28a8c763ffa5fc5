/* Which of a harvest's nodes are not worth a look-up once paths are being merged: those whose path
 * has under 2^-15 of every event, summed over all call sites and over the *span* of harvests so
 * far. So no path loses more than that share of a span, or of the run. A zeroed one is empty. */
#ifndef FINEGRIND_RECORDER_CHEAP_PATHS_H
#define FINEGRIND_RECORDER_CHEAP_PATHS_H

#include "recorder/harvest.h"

struct path_sketch {
    uint32_t hash; /* of a node's path */
    float share;
    uint8_t depth; /* as far as it matters */
    bool is_cheap;
};

struct cheap_paths {
    VECTOR(struct path_sketch) sketches; /* by node */
    VECTOR(float) shares;                /* by hash; a collision only keeps more */
    uint64_t totals[EVENT_LIMIT];        /* of the span */
    uint32_t harvests;
};

void cheap_paths_find(struct cheap_paths *cheap, const struct harvest *harvest);

static inline bool cheap_paths_has(const struct cheap_paths *cheap, size_t node)
{
    return cheap->sketches.items[node].is_cheap;
}

void cheap_paths_free(struct cheap_paths *cheap);

#endif
