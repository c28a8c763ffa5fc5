/* Runs the log's records through the model of a core, and books the cycles; see
 * sim/core/pipeline.h.
 *
 * Each operation of a block is a SITE_OPERATION, which the sites of its accesses follow. To book
 * every instruction as it runs would take longer than to time it, so a track sums up in *accounts*,
 * one for each exit of each node, and books those now and then. */
#ifndef FINEGRIND_COLLECTOR_CYCLES_H
#define FINEGRIND_COLLECTOR_CYCLES_H

#include "collector/track.h"
#include "sim/core/operation.h"

/* Also call this when the session's blocks are recycled. */
void cycles_init(void);

/* The numbers of operations that are always there. */
enum {
    OPERATION_NOTHING,
    OPERATION_STRING_START
};

/* Returns a number for the `offset` of a SITE_OPERATION, which lasts as long as the process. */
int32_t cycles_add_operation(const struct core_operation *operation);

void cycles_add_exit(uint32_t exit);

/* Gives the track a cold core of its own, or the one that serial threads share. */
void cycles_assign(struct track *track);

/* Makes its core cold again. */
void cycles_reset(struct track *track);

/* The rest need no lock. */

void cycles_follow(struct track *track, const uint64_t *log, const uint64_t *end);

/* Books all that the accounts hold, as must be done before the counts are taken or the nodes move.
 * This and cycles_reset may be called without settings.cycles too. */
void cycles_book(struct track *track);

#endif
