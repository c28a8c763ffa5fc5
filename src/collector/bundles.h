/* The last stage of simulation: misses of a first level go through the last, and they and other
 * events are booked. Taken in *bundles*, these wait for the host's memory many at a time.
 *
 * A follower that falls behind *offers* its bundles, in a ring, to the thread that it follows. That
 * keeps both cores busy. They are booked in order whoever does it. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_BUNDLES_H
#define FINEGRIND_COLLECTOR_BUNDLES_H

#include "collector/bookings.h"
#include "sim/hierarchy.h"

enum {
    BUNDLE_MISSES = HIERARCHY_BATCH,
    BUNDLE_EVENTS = BOOKINGS_AT_ONCE,
    BUNDLE_RING_SIZE = 128
};

/* A miss's `packed`. Its node, like an event's, is as a record's head has it. */
union packed_access {
    struct {
        uint32_t last_byte : 8, is_data : 1, site : 23;
    };
    uint32_t bits;
};

/* Adds one to the site's first counter. */
struct bundle_event {
    _Alignas(booking_key) uint32_t site;
    uint32_t node;
};

struct bundle {
    _Alignas(64) uint32_t miss_count, event_count;
    _Alignas(64) union {
        struct hierarchy_miss misses[BUNDLE_MISSES];
        struct bundle_event events[BUNDLE_EVENTS];
    };
    uint64_t *last_misses[BUNDLE_MISSES];
};

/* Zeroed, it is empty. */
struct bundle_ring {
    bool is_offered;
    int program; /* the follower's pidfd for it */
    _Alignas(64) _Atomic uint32_t added;
    _Alignas(64) _Atomic uint32_t booked;
    _Atomic bool is_being_booked;
    struct bundle bundles[BUNDLE_RING_SIZE];
};

/* These and the next are for whoever simulates the track's log. With --data, `last_misses` has for
 * each miss a further counter for a miss of the last level, or NULL. */
void bundles_add_misses(struct track *track, const struct hierarchy_miss *misses,
                        uint64_t *const *last_misses, uint32_t count);
void bundles_add_events(struct track *track, const struct bundle_event *events, uint32_t count);

/* Books all, and offers no more. */
void bundles_finish(struct track *track);

/* Books what has been offered so far, unless another is doing so. Returns whether none is left. */
bool bundles_take(struct track *track);

/* After a process was killed that may have been booking: drops those in the ring. */
void bundles_recover(struct track *track);

#endif
