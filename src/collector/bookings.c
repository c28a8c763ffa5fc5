#include "collector/bookings.h"

#include "collector/pages.h"
#include "collector/simulation.h"

enum {
    FIRST_BUCKETS = 1 << 12,
    RECENT_BITS = 13,
    NEIGHBOUR_BITS = 3,
    /* A bucket of the index holds a booking's number plus one, under some bits of its hash. */
    NUMBER_MASK = (1 << 23) - 1
};

/* Spares most events the search, and the test of what it has found. */
struct recent_booking {
    uint64_t key;
    uint64_t *counters;
};

/* A node's neighbouring sites get neighbouring buckets, for the sake of the host's cache. */
static uint32_t hash_of(uint32_t node, uint32_t site)
{
    uint32_t hash =
        (uint32_t)(((uint64_t)node << 24 ^ site >> NEIGHBOUR_BITS) * 0x9e3779b97f4a7c15U >> 32);
    return hash ^ site % (1U << NEIGHBOUR_BITS) * (1 + (NUMBER_MASK + 1U));
}

static uint32_t *first_bucket(const struct track *track, uint32_t hash)
{
    return &track->booking_index[hash & track->booking_mask];
}

/* The first from this one on that is empty, or has the bits of this hash. */
static uint32_t *likely_bucket(const struct track *track, uint32_t from, uint32_t hash)
{
    uint32_t *bucket = first_bucket(track, from);
    while (*bucket && (*bucket ^ hash) > NUMBER_MASK)
        bucket = first_bucket(track, ++from);
    return bucket;
}

/* They lie behind the index. */
static struct recent_booking *recent_of(const struct track *track)
{
    return (struct recent_booking *)(track->booking_index + track->booking_mask + 1);
}

static size_t index_bytes(const struct track *track)
{
    return (track->booking_mask + 1UL) * sizeof *track->booking_index +
           (sizeof(struct recent_booking) << RECENT_BITS);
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

static uint32_t *find(const struct track *track, uint32_t node, uint32_t site)
{
    uint32_t hash = hash_of(node, site), *bucket = likely_bucket(track, hash, hash);
    while (*bucket) {
        const struct recording_booking *booking = bookings_at(track, (*bucket & NUMBER_MASK) - 1);
        if (booking->node == node && booking->site == site)
            break;
        bucket = likely_bucket(track, (uint32_t)(bucket - track->booking_index) + 1, hash);
    }
    return bucket;
}

static uint32_t bucket_for(const struct recording_booking *booking, uint32_t index)
{
    return (hash_of(booking->node, booking->site) & ~(uint32_t)NUMBER_MASK) | (index + 1);
}

static void grow_index(struct track *track)
{
    make_index(track, 4 * (track->booking_mask + 1));
    for (uint32_t index = 0; index < track->arena->booking_count; index++) {
        const struct recording_booking *booking = bookings_at(track, index);
        *find(track, booking->node, booking->site) = bucket_for(booking, index);
    }
}

uint64_t *bookings_counters(struct track *track, uint32_t node, uint32_t site)
{
    uint32_t *bucket = find(track, node, site);
    if (*bucket)
        return bookings_at(track, (*bucket & NUMBER_MASK) - 1)->counters;
    uint32_t index = track->arena->booking_count;
    struct recording_booking *booking = bookings_add(track, node, site);
    *bucket = bucket_for(booking, index);
    if (index > track->booking_mask / 8 * 3)
        grow_index(track);
    return booking->counters;
}

static struct recent_booking *place_of(struct recent_booking *recent, uint64_t key)
{
    return &recent[key * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS)];
}

static uint32_t node_of(const struct track *track, uint64_t key)
{
    return simulation_node(track, (uint32_t)(key >> 32));
}

/* Each pass uses what the one before has asked of the host's memory. */
void bookings_find_all(struct track *track, const booking_key *keys, uint32_t count,
                       uint64_t **restrict counters)
{
    struct recent_booking *recent = recent_of(track);
    uint16_t others[BOOKINGS_AT_ONCE];
    size_t listed = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct recent_booking found = *place_of(recent, keys[i]);
        counters[i] = found.counters;
        others[listed] = (uint16_t)i;
        listed += found.key != keys[i];
    }
    for (size_t i = 0; i < listed; i++) {
        uint64_t key = keys[others[i]];
        __builtin_prefetch(first_bucket(track, hash_of(node_of(track, key), (uint32_t)key)));
    }
    for (size_t i = 0; i < listed; i++) {
        uint64_t key = keys[others[i]];
        uint32_t hash = hash_of(node_of(track, key), (uint32_t)key);
        uint32_t number = *likely_bucket(track, hash, hash) & NUMBER_MASK;
        __builtin_prefetch(bookings_at(track, number - (number != 0)), 1);
    }
    for (size_t i = 0; i < listed; i++) {
        uint64_t key = keys[others[i]];
        counters[others[i]] = bookings_counters(track, node_of(track, key), (uint32_t)key);
        *place_of(recent_of(track), key) = (struct recent_booking){key, counters[others[i]]};
    }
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
