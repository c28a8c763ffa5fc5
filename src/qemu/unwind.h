/* Transfers that do not simply end the newest call: longjmp, exceptions, a switch of coroutines.
 * With no stack pointer to go by, frames are matched by their return addresses. All here needs the
 * session's lock. */
#ifndef FINEGRIND_QEMU_UNWIND_H
#define FINEGRIND_QEMU_UNWIND_H

#include "qemu/thread.h"

/* Whether an indirect jump goes into the middle of another function, and so may end frames. */
bool unwind_may_follow(const struct call_site *site);

/* Moves the thread's stack to where a counted return, or such a jump, has led. */
void unwind_transfer(struct thread *thread, struct transfer transfer);

#endif
