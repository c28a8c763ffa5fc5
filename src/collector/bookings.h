/* The counters of simulated sites, for each node. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_BOOKINGS_H
#define FINEGRIND_COLLECTOR_BOOKINGS_H

#include "collector/nodes.h"

static inline struct recording_booking *bookings_at(const struct track *track, uint32_t index)
{
    return (void *)(track->bookings + index * recording_booking_bytes(&settings));
}

/* The site's settings.site_counters counters for a node, by its number. They stay where they are
 * until the arena is renewed. */
uint64_t *bookings_counters(struct track *track, uint32_t node, uint32_t site);

/* A site, below a node as a record's head has it. None is 0. */
typedef uint64_t __attribute__((may_alias)) booking_key;

enum {
    BOOKINGS_AT_ONCE = 384
};

/* The same for up to so many, which wait for the host's memory together. */
void bookings_find_all(struct track *track, const booking_key *keys, uint32_t count,
                       uint64_t **counters);

/* Adds one without a search. The recorder sums those of one node and site. */
struct recording_booking *bookings_add(struct track *track, uint32_t node, uint32_t site);

/* For an arena without bookings. */
void bookings_start(struct track *track);

#endif
