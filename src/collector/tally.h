/* Exits and their counting. Generated code counts nearly all of them itself, in the node; these
 * functions describe them to the session, and do the same for its slow paths.
 *
 * Under --repeatable and --dump-every-bb each exit also runs down a *meter*. Code that loops or
 * calls looks at its cell first, and goes to the collector once that is negative. */
#ifndef FINEGRIND_COLLECTOR_TALLY_H
#define FINEGRIND_COLLECTOR_TALLY_H

#include "collector/nodes.h"

/* Also call this when the session's blocks are recycled. */
void tally_init(void);

/* Each adds an exit to the session, the first with a slot in its function's nodes. */
uint32_t tally_add_exit(const struct recording_exit *exit);
uint32_t tally_add_implied_exit(const struct recording_exit *exit);

/* The session's blocks and exits; see keeping.h. */
void tally_keep(void);

/* Counts an exit in the track's node, so many times; UINT64_MAX takes one back. With sites,
 * `record` holds its logged words, with room for a head before them, and the log has been drained.
 */
void tally_exit(struct track *track, uint32_t exit, uint64_t times, uint64_t *record);

/* Counts one call of an arc, in a node of its caller that is moved to a twin if need be. */
void tally_call(struct track *track, struct recording_node **caller, uint32_t arc);

/* The rest need no lock. */

static inline bool tally_has_meter(enum meter meter)
{
    return meter == METER_BLOCKS ? settings.dump_every_blocks != 0 : settings.repeatable;
}

/* What one count of the exit takes from a meter. */
static inline uint32_t tally_metered(const struct recording_exit *exit, enum meter meter)
{
    if (exit->kind == EXIT_ROUNDS)
        return meter == METER_INSTRUCTIONS;
    return meter == METER_BLOCKS ? exit->instructions != 0
                                 : (uint32_t)exit->instructions + exit->stub_instructions;
}

bool tally_meters_ran_out(const struct track *track);

/* Adds what the meters show to the track's totals, and winds them up. */
void tally_read_meters(struct track *track);

#endif
