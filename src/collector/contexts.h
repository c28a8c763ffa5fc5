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

/* The context's RULE_DUMP_ and RULE_ZERO_ bits, which act on the outermost activation only. */
unsigned contexts_acting_rules(uint32_t context);

/* Whether it has those, or toggles. */
bool contexts_have_outermost_rules(uint32_t context);

#endif
