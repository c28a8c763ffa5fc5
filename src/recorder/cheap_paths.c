#include "recorder/cheap_paths.h"

#include "base/hash_index.h"

#include <string.h>
#include <sys/param.h>

#define CHEAP_SHARE 0x1p-15F

enum {
    BUCKETS = 1 << 20,
    HARVESTS_IN_SPAN = 32,
    LEVELS_NEVER_CHEAP = 8,
    NODES_AHEAD = 16
};

/* Gives each node its path's hash, and its largest share of an event in the span so far. */
static void sketch_nodes(struct cheap_paths *cheap, const struct harvest *harvest)
{
    const uint64_t *inclusive = harvest->inclusive.items;
    size_t events = harvest->columns - 1;
    float scales[EVENT_LIMIT];
    for (size_t event = 0; event < events; event++) {
        cheap->totals[event] += inclusive[event];
        scales[event] = cheap->totals[event] ? 1 / (float)cheap->totals[event] : 0;
    }
    struct path_sketch *sketches = cheap->sketches.items;
    sketches[0] = (struct path_sketch){0};
    for (size_t i = 1; i < harvest->nodes.count; i++) {
        const struct harvested_node *node = &harvest->nodes.items[i];
        uint32_t hash = sketches[node->parent].hash;
        uint8_t depth = sketches[node->parent].depth;
        float share = 0;
        if (!node->is_hosted) {
            hash = (uint32_t)hash_mix(0, hash_pair(hash, node->context));
            depth += depth <= LEVELS_NEVER_CHEAP;
            for (size_t event = 0; event < events; event++)
                share = MAX(share, (float)(int64_t)inclusive[i * harvest->columns + event] *
                                       scales[event]);
        }
        sketches[i].hash = hash;
        sketches[i].depth = depth;
        sketches[i].share = share;
    }
}

void cheap_paths_find(struct cheap_paths *cheap, const struct harvest *harvest)
{
    size_t count = harvest->nodes.count;
    VECTOR_LENGTHEN(&cheap->sketches, count + NODES_AHEAD);
    if (cheap->harvests++ % HARVESTS_IN_SPAN == 0) {
        cheap->shares.count = 0;
        VECTOR_LENGTHEN(&cheap->shares, BUCKETS);
        memset(cheap->totals, 0, sizeof cheap->totals);
    }
    sketch_nodes(cheap, harvest);
    /* In passes of their own, where nothing has to wait for one look before the next. */
    struct path_sketch *sketches = cheap->sketches.items;
    float *shares = cheap->shares.items;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&shares[sketches[i + NODES_AHEAD].hash % BUCKETS]);
        shares[sketches[i].hash % BUCKETS] += sketches[i].share;
    }
    for (size_t i = 0; i < count; i++)
        sketches[i].is_cheap = (sketches[i].depth > LEVELS_NEVER_CHEAP) &
                               (shares[sketches[i].hash % BUCKETS] < CHEAP_SHARE);
}

void cheap_paths_free(struct cheap_paths *cheap)
{
    VECTOR_FREE(&cheap->sketches);
    VECTOR_FREE(&cheap->shares);
    cheap->harvests = 0;
}
