/* The fast path of cache simulation: an exit that is logged often gets code of its own, which does
 * for one record what simulation_run would, with every offset a constant and no loop.
 *
 * Each processor has its own. x86's looks each access up in its cache's index, and calls C
 * (backlog.h) for those that are not there. Since neighbouring lines lie in different sets, a run
 * of accesses from one register, such as a function's pushes, needs only its lowest and highest
 * byte looked up. The code is bound by how fast the host fetches it, so its bytes count for more
 * than its instructions. Needs no lock.
 */
#ifndef FINEGRIND_COLLECTOR_REPLAY_H
#define FINEGRIND_COLLECTOR_REPLAY_H

#include "collector/track.h"

/* Also call this, with all threads stopped, to forget all code. */
void replay_init(void);

/* Needs the lock. */
void replay_add_exit(uint32_t exit);

/* Notes one more record of this exit, and returns whether it now has code. */
bool replay_has_code(const struct track *track, uint32_t exit);

/* Simulates records for as long as they have code. Returns the first that is left. */
uint64_t *replay_run(struct track *track, uint64_t *log);

#endif
