/* Names what a short run has counted so far, while it runs. Its profile would else wait for all of
 * that on one core. This only fills what naming and spots remember, and adds no function to the
 * profile, so the file is the same however far it gets. */
#ifndef FINEGRIND_RECORDER_FORESIGHT_H
#define FINEGRIND_RECORDER_FORESIGHT_H

#include "recorder/spots.h"

/* Looks at a few nodes of a running thread's first arena, from the one with this number on, or
 * from the first for 0. Returns the next one's number, or 0 after the last. */
uint32_t foresight_name_nodes(struct spots *spots, struct conversion *conversion,
                              const struct area *area, uint32_t number);

#endif
