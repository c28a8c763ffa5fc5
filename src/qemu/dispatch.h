/* The slow path between two blocks: works out how the first was left, under the session's lock. */
#ifndef FINEGRIND_QEMU_DISPATCH_H
#define FINEGRIND_QEMU_DISPATCH_H

#include "qemu/thread.h"

/* The thread has gone on to `code`, and knows no step to it. Returns true if it has been
 * moved there; false if it now knows a step, which it is to take. */
bool dispatch(struct thread *thread, const struct code *code);

#endif
