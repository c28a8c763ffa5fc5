#include "recorder/cheap_paths.h"

#include "base/hash_index.h"

#include <string.h>
#include <sys/param.h>

#define CHEAP_SHARE 0x1p-15F

enum {
    BUCKETS = 1 << 18,
    LEVELS_NEVER_CHEAP = 8
};

void cheap_paths_find(struct cheap_paths *cheap, const struct harvest *harvest)
{
    VECTOR_RESERVE(&cheap->sketches, harvest->nodes.count);
    VECTOR_RESERVE(&cheap->shares, BUCKETS);
    struct path_sketch *sketches = cheap->sketches.items;
    float *shares = memset(cheap->shares.items, 0, BUCKETS * sizeof *shares);
    const uint64_t *all = harvest->inclusive.items;
    size_t events = harvest->columns - 1;
    float scales[EVENT_LIMIT];
    for (size_t event = 0; event < events; event++)
        scales[event] = all[event] ? 1 / (float)all[event] : 0;
    sketches[0] = (struct path_sketch){0};
    for (size_t i = 1; i < harvest->nodes.count; i++) {
        const struct harvested_node *node = &harvest->nodes.items[i];
        struct path_sketch above = sketches[i] = sketches[node->parent];
        if (node->is_hosted)
            continue;
        sketches[i] =
            (struct path_sketch){(uint32_t)hash_mix(0, hash_pair(above.hash, node->context)),
                                 above.depth + (above.depth <= LEVELS_NEVER_CHEAP), false};
        float share = 0;
        for (size_t event = 0; event < events; event++)
            share = MAX(share, (float)(int64_t)all[i * harvest->columns + event] * scales[event]);
        shares[sketches[i].hash % BUCKETS] += share;
    }
    /* Here, where nothing has to wait for one look before the next. */
    for (size_t i = 0; i < harvest->nodes.count; i++)
        sketches[i].is_cheap = (sketches[i].depth > LEVELS_NEVER_CHEAP) &
                               (shares[sketches[i].hash % BUCKETS] < CHEAP_SHARE);
}

void cheap_paths_free(struct cheap_paths *cheap)
{
    VECTOR_FREE(&cheap->sketches);
    VECTOR_FREE(&cheap->shares);
}
