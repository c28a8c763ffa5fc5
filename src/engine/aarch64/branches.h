/* The branches that link translations, and making new code safe to run.
 *
 * Only a `b` or `bl` may be changed while another processor runs it, and a conditional branch does
 * not reach far. So that goes to a `b` on an *island*, a few words set aside nearby. Until there is
 * a second thread, one that is linked goes past that if it can. No branch is pointed at new code
 * before that is visible to every processor. */
#ifndef FINEGRIND_ENGINE_AARCH64_BRANCHES_H
#define FINEGRIND_ENGINE_AARCH64_BRANCHES_H

#include "collector/aarch64/emit.h"
#include "engine/code_cache.h"

#define HOT (&code_cache.hot)
#define COLD (&code_cache.cold)

/* Makes sure that no island comes among the next few instructions, of which so many may branch. */
void branches_reserve(unsigned count);

/* Returns a `b` to the target that the end of the hot code can reach for some time. */
uint8_t *branches_add_step(const uint8_t *target);

/* A conditional branch at the end of the hot code. Returns the `b` that it leads to. */
uint8_t *branches_emit_far(uint32_t condition, const uint8_t *target);

/* The same, to a new link. */
void branches_emit_link(uint32_t condition, const struct link *link);

#endif
