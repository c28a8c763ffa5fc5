#include "recorder/harvest_bookings.h"

#include "recorder/site_events.h"

#include <sys/param.h>

enum {
    BOOKINGS_AHEAD = 24
};

/* In two steps, since the node's row is found through its index. */
static void prefetch_booking(const struct harvest *harvest, const struct recording_session *shared,
                             const char *present, size_t bytes)
{
    const struct recording_booking *soon = (const void *)(present + BOOKINGS_AHEAD * bytes);
    const struct recording_booking *later = (const void *)(present + 2 * BOOKINGS_AHEAD * bytes);
    __builtin_prefetch(harvest->indices.items + later->node);
    __builtin_prefetch(&shared->sites[later->site % RECORDING_SITE_LIMIT]);
    uint32_t index = harvest_index(harvest, soon->node);
    __builtin_prefetch(&harvest->nodes.items[index]);
    __builtin_prefetch(harvest_self(harvest, index));
    __builtin_prefetch(harvest_self(harvest, index + 1) - 1);
}

void harvest_bookings_read(struct harvest *harvest, const struct session *session, char *bookings,
                           uint32_t count, enum harvest_effect effect)
{
    harvest->site_count = session_counts(session).sites;
    const struct recording_session *shared = session->shared;
    const struct recording_settings *settings = &session->settings;
    size_t width = settings->site_counters, bytes = recording_booking_bytes(settings);
    struct site_columns columns[SITE_KINDS + 1];
    for (unsigned kind = 0; kind <= SITE_KINDS; kind++)
        columns[kind] = site_columns_of(settings, (uint8_t)kind);
    VECTOR_RESERVE(&harvest->bookings, count);
    VECTOR_RESERVE(&harvest->booked, count * width);
    for (size_t i = 0; i < count; i++) {
        struct recording_booking *booking = (void *)(bookings + i * bytes);
        if (i + 2 * BOOKINGS_AHEAD < count)
            prefetch_booking(harvest, shared, (char *)booking, bytes);
        struct harvested_booking taken = {harvest_index(harvest, booking->node), booking->site};
        uint64_t any = 0, *counters = harvest->booked.items + harvest->booked.count;
        for (size_t k = 0; k < width; k++) {
            any |= counters[k] = booking->counters[k];
            if (effect != HARVEST_LOOKS)
                booking->counters[k] = 0;
        }
        if (!any || taken.site >= harvest->site_count || !harvest->nodes.items[taken.node].collects)
            continue;
        uint8_t kind = shared->sites[taken.site].kind;
        site_columns_add(&columns[MIN(kind, SITE_KINDS)], counters,
                         harvest_self(harvest, taken.node));
        harvest->bookings.items[harvest->bookings.count++] = taken;
        harvest->booked.count += width;
    }
}
