/* The counters of simulated sites, for each node. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_BOOKINGS_H
#define FINEGRIND_COLLECTOR_BOOKINGS_H

#include "collector/nodes.h"

static inline struct recording_booking *bookings_at(const struct track *track, uint32_t index)
{
    return (void *)(track->bookings + index * recording_booking_bytes(&settings));
}

/* A bucket of the index holds a booking's number plus one, under some bits of its node's hash. */
enum {
    BOOKINGS_NUMBER_MASK = (1 << 23) - 1
};

static inline uint32_t bookings_hash(uint32_t node)
{
    return (uint32_t)(node * 0x9e3779b97f4a7c15U >> 32);
}

/* A node's sites stay neighbours, for the sake of the host's cache. */
static inline uint32_t *bookings_first_bucket(const struct track *track, uint32_t node,
                                              uint32_t site)
{
    return &track->booking_index[(bookings_hash(node) + site) & track->booking_mask];
}

/* The booking in a bucket, if it is this one; or NULL. */
static inline struct recording_booking *bookings_match(const struct track *track, uint32_t bucket,
                                                       uint32_t node, uint32_t site)
{
    if (!bucket || (bucket ^ bookings_hash(node)) > BOOKINGS_NUMBER_MASK)
        return NULL;
    struct recording_booking *booking = bookings_at(track, (bucket & BOOKINGS_NUMBER_MASK) - 1);
    return booking->node == node && booking->site == site ? booking : NULL;
}

/* These start the host fetching what bookings_counters will need. The second reads what the first
 * has asked for. */
static inline void bookings_prepare_bucket(const struct track *track, uint32_t node, uint32_t site)
{
    __builtin_prefetch(bookings_first_bucket(track, node, site));
}

static inline void bookings_prepare_counters(const struct track *track, uint32_t node,
                                             uint32_t site)
{
    uint32_t number = *bookings_first_bucket(track, node, site) & BOOKINGS_NUMBER_MASK;
    __builtin_prefetch(bookings_at(track, number - (number != 0))->counters, 1);
}

struct recording_booking *bookings_search(struct track *track, uint32_t node, uint32_t site);

/* The site's settings.site_counters counters for a node, by its number. They stay where they are
 * until the arena is renewed. */
static inline uint64_t *bookings_counters(struct track *track, uint32_t node, uint32_t site)
{
    struct recording_booking *booking =
        bookings_match(track, *bookings_first_bucket(track, node, site), node, site);
    return (booking ? booking : bookings_search(track, node, site))->counters;
}

/* Adds one without a search. The recorder sums those of one node and site. */
struct recording_booking *bookings_add(struct track *track, uint32_t node, uint32_t site);

/* For an arena without bookings. */
void bookings_start(struct track *track);

#endif
