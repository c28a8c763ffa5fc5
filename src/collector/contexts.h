/* To whom a node's cost goes: the contexts of the session, each made once. */
#ifndef FINEGRIND_COLLECTOR_CONTEXTS_H
#define FINEGRIND_COLLECTOR_CONTEXTS_H

#include "collector/track.h"

#define CONTEXT_NEEDS_LOCK UINT32_MAX

/* The context that an arc enters from the end of the track's path. An empty path makes it a root,
 * which collects if `collecting` and it does not toggle. Without the lock, the result is
 * CONTEXT_NEEDS_LOCK unless the context is known already. */
uint32_t contexts_enter(const struct track *track, uint32_t arc, bool collecting, bool has_lock);

uint32_t contexts_with_collecting(uint32_t context, bool collecting);

/* Its function's OUTERMOST_RULES, or 0 unless it is the outermost activation. */
unsigned contexts_outermost_rules(uint32_t context);

#endif
