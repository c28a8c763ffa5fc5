/* The fast path of cache simulation: an exit that is logged often gets code of its own, which does
 * for one record what simulation_run would, with every offset a constant and no loop.
 *
 * Each processor has its own. It makes the look-ups that probes.h plans, and leaves what misses in
 * the simulator's backlog. A large program's code is bound by how fast the host decodes it, so
 * every instruction counts. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_REPLAY_H
#define FINEGRIND_COLLECTOR_REPLAY_H

#include "collector/track.h"

/* Also call this, with all threads stopped, to forget all code. */
void replay_init(void);

/* Needs the lock. */
void replay_add_exit(uint32_t exit);

/* Notes one more record of its exit, and returns whether that now has code. Another head, or 0,
 * must follow it. */
bool replay_has_code(const struct track *track, const uint64_t *record);

/* Simulates records for as long as they have code, or until the backlog's mispredictions are due.
 * Returns the first that is left. */
uint64_t *replay_run(struct track *track, uint64_t *log);

#endif
