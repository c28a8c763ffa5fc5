#include "collector/splits.h"

#include <string.h>

enum {
    FIRST_BUCKETS = 4096,
    /* Work is measured in counts. A split exit gets no replay code, so simulating it takes longer.
     * A new split takes the recorder's time too, and is a sign that they outgrow the host's caches.
     */
    SIMULATION_SLOWDOWN = 4,
    NEW_SPLIT_WORK = 256
};

/* What one thread may do by the end of each stage. All of it takes about 50 ms. */
static const uint64_t stage_work[SPLIT_STAGES] = {2000000, 8000000};

static unsigned stage;

void splits_init(struct track *track)
{
    char *area = (char *)track->area;
    track->splits = (struct recording_split *)(area + settings.area.splits);
    track->split_chains = (uint32_t *)(area + settings.area.split_index);
    track->split_buckets = track->split_chains + settings.split_limit + 1;
}

bool splits_cover(const struct recording_block *block)
{
    const struct recording_context *context = &session->contexts[block->context];
    uint32_t object = context->host ? context->host_object : block->object;
    return settings.split_limit && context->collecting &&
           stage < session->objects[object].split_stages;
}

bool splits_stage_is_over(const struct track *track)
{
    uint64_t work = track->split_counts * (settings.site_counters ? SIMULATION_SLOWDOWN : 1) +
                    (uint64_t)track->area->split_count * NEW_SPLIT_WORK;
    return settings.splitting == SPLITTING_AT_FIRST && stage < SPLIT_STAGES &&
           work >= stage_work[stage];
}

void splits_next_stage(void)
{
    stage++;
}

static struct recording_split *put_first(struct track *track, uint32_t index)
{
    struct recording_split *split = &track->splits[index];
    uint32_t *bucket = splits_bucket(track, split->node, split->group);
    track->split_chains[index] = *bucket;
    *bucket = index;
    return split;
}

static void grow_buckets(struct track *track)
{
    memset(track->split_buckets, 0, (track->split_mask + 1UL) * sizeof *track->split_buckets);
    track->split_mask = track->split_mask ? track->split_mask * 2 + 1 : FIRST_BUCKETS - 1;
    for (uint32_t index = 1; index <= track->area->split_count; index++)
        put_first(track, index);
}

struct recording_split *splits_find(struct track *track, uint32_t node, uint32_t group)
{
    for (uint32_t *link = splits_bucket(track, node, group); *link;
         link = &track->split_chains[*link]) {
        uint32_t index = *link;
        if (track->splits[index].node == node && track->splits[index].group == group) {
            *link = track->split_chains[index];
            return put_first(track, index);
        }
    }
    uint32_t index = track->area->split_count + 1;
    if (index > settings.split_limit)
        return track->splits;
    if (index * (SPLIT_BUCKETS_AT_MOST / 2) > track->split_mask + 1)
        grow_buckets(track);
    track->splits[index].node = node;
    track->splits[index].group = group;
    track->area->split_count = index;
    return put_first(track, index);
}
