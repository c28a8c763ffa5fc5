#include "collector/bookings.h"

#include "collector/pages.h"

enum {
    FIRST_BUCKETS = 1 << 12
};

static size_t index_bytes(const struct track *track)
{
    return (track->booking_mask + 1UL) * sizeof *track->booking_index;
}

static void make_index(struct track *track, uint32_t buckets)
{
    pages_free(track->booking_index, index_bytes(track));
    track->booking_mask = buckets - 1;
    track->booking_index = pages_allocate_scattered(index_bytes(track));
}

void bookings_start(struct track *track)
{
    if (settings.site_counters)
        make_index(track, track->booking_index ? track->booking_mask + 1 : FIRST_BUCKETS);
}

/* Neighbouring buckets are often full, so the search goes on in long steps. */
static uint32_t *find(const struct track *track, uint32_t node, uint32_t site)
{
    uint32_t *bucket = bookings_first_bucket(track, node, site);
    uint32_t step = bookings_hash(~node) | 1;
    while (*bucket && !bookings_match(track, *bucket, node, site))
        bucket = &track->booking_index[((uint32_t)(bucket - track->booking_index) + step) &
                                       track->booking_mask];
    return bucket;
}

static uint32_t bucket_for(uint32_t node, uint32_t index)
{
    return (bookings_hash(node) & ~(uint32_t)BOOKINGS_NUMBER_MASK) | (index + 1);
}

static void grow_index(struct track *track)
{
    make_index(track, 16U << (31 - __builtin_clz(track->arena->booking_count)));
    for (uint32_t index = 0; index < track->arena->booking_count; index++) {
        const struct recording_booking *booking = bookings_at(track, index);
        *find(track, booking->node, booking->site) = bucket_for(booking->node, index);
    }
}

struct recording_booking *bookings_search(struct track *track, uint32_t node, uint32_t site)
{
    uint32_t *bucket = find(track, node, site);
    if (*bucket)
        return bookings_at(track, (*bucket & BOOKINGS_NUMBER_MASK) - 1);
    uint32_t index = track->arena->booking_count;
    struct recording_booking *booking = bookings_add(track, node, site);
    *bucket = bucket_for(node, index);
    if (index > track->booking_mask / 8 * 3)
        grow_index(track);
    return booking;
}

struct recording_booking *bookings_add(struct track *track, uint32_t node, uint32_t site)
{
    uint32_t count = track->arena->booking_count;
    if (count == settings.full_bookings + RECORDING_SPARE_BOOKINGS)
        session_fail("the simulated caches have too many lines to follow their use; choose a "
                     "smaller --LL, or a larger --stack-nodes");
    struct recording_booking *booking = bookings_at(track, count);
    booking->node = node;
    booking->site = site;
    track->arena->booking_count = count + 1;
    if (count == settings.full_bookings)
        track->bookings_are_full = true;
    return booking;
}
