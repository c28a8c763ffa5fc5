/* The simulated events of an arena, for a harvest whose nodes have been read. */
#ifndef FINEGRIND_RECORDER_HARVEST_BOOKINGS_H
#define FINEGRIND_RECORDER_HARVEST_BOOKINGS_H

#include "recorder/harvest.h"

/* Adds so many to the harvest's `bookings`, and to their nodes' self cost. */
void harvest_bookings_read(struct harvest *harvest, const struct session *session, char *bookings,
                           uint32_t count, enum harvest_effect effect);

#endif
