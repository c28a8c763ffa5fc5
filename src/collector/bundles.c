#include "collector/bundles.h"

#include "base/kernel.h"
#include "collector/simulation.h"

#include <poll.h>
#include <string.h>

enum {
    WAIT_NANOSECONDS = 20000
};

static void book_misses(struct track *track, const struct hierarchy_miss *misses,
                        uint64_t *const *last_misses, uint32_t count)
{
    bool missed_last[BUNDLE_MISSES];
    booking_key keys[BUNDLE_MISSES];
    uint64_t *counters[BUNDLE_MISSES];
    if (!count)
        return;
    hierarchy_access_last(&track->simulator->caches, misses, count, missed_last);
    for (uint32_t i = 0; i < count; i++)
        keys[i] = (booking_key)misses[i].node << 32 |
                  (union packed_access){.bits = misses[i].packed}.site;
    bookings_find_all(track, keys, count, counters);
    for (uint32_t i = 0; i < count; i++) {
        counters[i][0]++;
        counters[i][1] += missed_last[i];
    }
    for (uint32_t i = 0; settings.data && i < count; i++)
        if (missed_last[i] && last_misses[i])
            ++*last_misses[i];
}

static void book_events(struct track *track, const struct bundle_event *events, uint32_t count)
{
    uint64_t *counters[BUNDLE_EVENTS];
    bookings_find_all(track, (const booking_key *)events, count, counters);
    for (uint32_t i = 0; i < count; i++)
        ++*counters[i];
}

bool bundles_take(struct track *track)
{
    struct bundle_ring *ring = track->bundles;
    if (!ring || ring->booked == ring->added)
        return true;
    if (atomic_exchange(&ring->is_being_booked, true))
        return false;
    for (uint32_t next = ring->booked, end = ring->added; next != end;) {
        const struct bundle *bundle = &ring->bundles[next % BUNDLE_RING_SIZE];
        book_misses(track, bundle->misses, bundle->last_misses, bundle->miss_count);
        book_events(track, bundle->events, bundle->event_count);
        atomic_store_explicit(&ring->booked, ++next, memory_order_release);
    }
    ring->is_being_booked = false;
    return true;
}

void bundles_recover(struct track *track)
{
    struct bundle_ring *ring = track->bundles;
    track->booking_index = NULL;
    bookings_start(track);
    ring->booked = ring->added;
    ring->is_being_booked = ring->is_offered = false;
}

/* Only a follower can have to wait. */
static void take_all(struct track *track)
{
    while (!bundles_take(track)) {
        struct pollfd program = {track->bundles->program, POLLIN, 0};
        if (KERNEL(SYS_ppoll, &program, 1, &(struct timespec){.tv_nsec = WAIT_NANOSECONDS}, 0, 0) >
            0)
            bundles_recover(track);
    }
}

void bundles_finish(struct track *track)
{
    track->bundles->is_offered = false;
    take_all(track);
}

/* Returns the bundle to fill, or NULL if all are booked and the caller is to book its own. */
static struct bundle *next_bundle(struct track *track)
{
    struct bundle_ring *ring = track->bundles;
    if (!ring || (!ring->is_offered && bundles_take(track)))
        return NULL;
    if (ring->added - ring->booked == BUNDLE_RING_SIZE)
        take_all(track);
    return &ring->bundles[ring->added % BUNDLE_RING_SIZE];
}

static void offer(struct bundle_ring *ring, struct bundle *bundle, uint32_t misses, uint32_t events)
{
    bundle->miss_count = misses;
    bundle->event_count = events;
    atomic_store_explicit(&ring->added, ring->added + 1, memory_order_release);
}

void bundles_add_misses(struct track *track, const struct hierarchy_miss *misses,
                        uint64_t *const *last_misses, uint32_t count)
{
    struct bundle *bundle = count ? next_bundle(track) : NULL;
    if (!bundle) {
        book_misses(track, misses, last_misses, count);
        return;
    }
    memcpy(bundle->misses, misses, count * sizeof *misses);
    if (settings.data)
        memcpy((void *)bundle->last_misses, (const void *)last_misses, count * sizeof *last_misses);
    offer(track->bundles, bundle, count, 0);
}

void bundles_add_events(struct track *track, const struct bundle_event *events, uint32_t count)
{
    struct bundle *bundle = count ? next_bundle(track) : NULL;
    if (!bundle) {
        book_events(track, events, count);
        return;
    }
    memcpy(bundle->events, events, count * sizeof *events);
    offer(track->bundles, bundle, 0, count);
}
