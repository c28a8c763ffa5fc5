/* The code that counts a block's exits and moves through the call tree; see engine/exits.h.
 *
 * Calls and returns are a real `bl` and `ret`, so the processor still predicts them. The callee
 * puts the guest's own address back in the link register, and the return goes by another. */
#ifndef FINEGRIND_ENGINE_AARCH64_COUNTING_H
#define FINEGRIND_ENGINE_AARCH64_COUNTING_H

#include "engine/exits.h"

/* The link's `target` says where the return address is. */
enum {
    RETURNS_TO_LINK,
    RETURNS_TO_TARGET /* the cpu's */
};

void counting_emit_return(const struct link *link);

#endif
