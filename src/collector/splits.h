/* Counts exits and sites apart for each node of the tree; see struct recording_split.
 *
 * That doubles the time that code takes. Unless the settings ask for all of it, splitting therefore
 * ends in stages: first for the system's libraries, then for the rest. Needs no lock, but to end a
 * stage. */
#ifndef FINEGRIND_COLLECTOR_SPLITS_H
#define FINEGRIND_COLLECTOR_SPLITS_H

#include "collector/track.h"

void splits_init(struct track *track);

/* Whether the exits of a block are to be split in the present stage. */
bool splits_cover(const struct recording_block *block);

bool splits_stage_is_over(const struct track *track);
void splits_next_stage(void);

/* The split, added if it is new. Past the limit, one that nobody reads. */
struct recording_split *splits_find(struct track *track, uint32_t node, uint32_t group);

/* Neighbouring groups of one node get neighbouring buckets. */
static inline uint32_t *splits_bucket(const struct track *track, uint32_t node, uint32_t group)
{
    return &track->split_buckets[((node * 0x9e3779b97f4a7c15U >> 32) + group) & track->split_mask];
}

static inline __attribute__((always_inline)) void splits_add(struct track *track, uint32_t node,
                                                             uint32_t counter, uint64_t amount)
{
    uint32_t group = counter / SPLIT_COUNTS;
    struct recording_split *split = &track->splits[*splits_bucket(track, node, group)];
    if (__builtin_expect(split->node != node || split->group != group, 0))
        split = splits_find(track, node, group);
    split->counts[counter % SPLIT_COUNTS] += amount;
    track->split_counts++;
}

/* For a word of the area's site counters. */
static inline void splits_add_site(struct track *track, uint32_t node, const uint64_t *counter,
                                   uint64_t amount)
{
    splits_add(track, node, SPLIT_FIRST_SITE + (uint32_t)(counter - track->site_counts), amount);
}

#endif
