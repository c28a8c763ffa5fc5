/* Adds code to the cache. A block's likely successors are translated with it and placed right
 * behind it, so that the jumps between them vanish. */
#ifndef FINEGRIND_ENGINE_TRANSLATE_H
#define FINEGRIND_ENGINE_TRANSLATE_H

#include "engine/exits.h"

/* Returns the live translation, new if need be, or 0 if there is no instruction there. */
uint32_t translate_at(struct origin origin);

/* Makes a link's branch run without the engine from now on, if it can. `target` is where the thread
 * was going, and `unwinds_to` is 0 or from slow_exit_unwinds_to. Returns code at which that thread
 * can take the same way again, or NULL. */
const uint8_t *translate_link(struct link *link, uint64_t target, uint32_t unwinds_to);

#endif
