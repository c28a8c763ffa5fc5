/* Adds code to the cache. A block's likely successors are translated with it and placed right
 * behind it, so that the jumps between them vanish. The track must be in the code's context. */
#ifndef FINEGRIND_ENGINE_X86_TRANSLATE_H
#define FINEGRIND_ENGINE_X86_TRANSLATE_H

#include "engine/x86/exits.h"

/* Why there is no instruction at an address. */
struct fetch_failure {
    enum form_result result;
    uint64_t readable_end;
};

/* Returns the live translation of `pc`, new if need be, or 0 with the failure set. With `is_call`
 * it has a call_entry. */
uint32_t translate_at(struct track *track, uint64_t pc, bool is_call,
                      struct fetch_failure *failure);

/* Makes a LINK_TRANSFER or LINK_INDIRECT to this target run without the engine, if it can. */
void translate_link(struct track *track, struct link *link, uint64_t target);

#endif
