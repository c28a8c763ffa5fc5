/* Plans the look-ups that replayed code makes in the first-level caches, for any processor.
 *
 * A line that is the most recent of its set needs no look-up: it would hit and change nothing. That
 * is known until an access follows which might go to another line of that set. Neighbouring lines
 * lie in different sets, so a run of accesses from one register, such as a function's pushes, needs
 * only its lowest and highest byte looked up. And lines in different sets can have one stamp. */
#ifndef FINEGRIND_COLLECTOR_PROBES_H
#define FINEGRIND_COLLECTOR_PROBES_H

#include "collector/simulation.h"

enum {
    PROBES_REMEMBERED = 24
};

/* Looks up the lines of two bytes, which are one line or neighbours. If either is not at hand, the
 * accesses among its sites have to be simulated in full. */
struct probe {
    int64_t low, high; /* offsets from the word; for word 0 addresses, and it has only one site */
    uint32_t first_site, end_site; /* in the session */
    uint8_t level, word;
    bool ticks; /* the clock must advance first */
};

struct probe_plan {
    const struct hierarchy *caches;
    uint64_t block_address;
    uint32_t first_site, next_site, end_site;
    struct recent_lines {
        struct recent_range {
            int64_t low, high;
            uint16_t word;
            bool has_clock; /* as its stamp */
        } ranges[PROBES_REMEMBERED];
        unsigned count;
    } recent[LEVEL_LL];
};

/* For a record of this exit, with nothing known of the caches' contents. */
void probes_begin(struct probe_plan *plan, const struct hierarchy *caches,
                  const struct recording_exit *exit);

/* At the record's end: starts again, for one that directly follows another of the same exit. */
void probes_begin_loop(struct probe_plan *plan);

/* Returns false at the record's end. */
bool probes_next(struct probe_plan *plan, struct probe *probe);

/* Whether the line at this address is now the most recent of its set in I1. */
bool probes_have_fetched(const struct probe_plan *plan, uint64_t address);

/* The cell for the line at an address, in a level. It is the same in all simulators; see
 * sim/cache.h. One thread at a time may call these. */
uint32_t probes_cell(int level, uint64_t line);
bool probes_have_cells(const struct recording_exit *exit);

#endif
