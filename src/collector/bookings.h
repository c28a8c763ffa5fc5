/* The counters of simulated sites, for each node. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_BOOKINGS_H
#define FINEGRIND_COLLECTOR_BOOKINGS_H

#include "collector/nodes.h"

static inline struct recording_booking *bookings_at(const struct track *track, uint32_t index)
{
    return (void *)(track->bookings + index * recording_booking_bytes(&settings));
}

static inline uint32_t *bookings_bucket(const struct track *track, uint32_t node, uint32_t site)
{
    uint64_t hash = ((uint64_t)node << 32 | site) * 0x9e3779b97f4a7c15U;
    return &track->booking_index[(hash >> 36) & track->booking_mask];
}

/* The site's settings.site_counters counters for a node, by its number. They stay where they are
 * until the arena is renewed. */
uint64_t *bookings_counters(struct track *track, uint32_t node, uint32_t site);

/* Adds one without a search. The recorder sums those of one node and site. */
struct recording_booking *bookings_add(struct track *track, uint32_t node, uint32_t site);

/* For an arena without bookings. */
void bookings_start(struct track *track);

#endif
