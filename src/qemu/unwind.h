/* Transfers that do not simply end the newest call: longjmp, exceptions, a switch of coroutines.
 * With no stack pointer to go by, calls are matched by their return addresses. All here needs the
 * session's lock. */
#ifndef FINEGRIND_QEMU_UNWIND_H
#define FINEGRIND_QEMU_UNWIND_H

#include "qemu/thread.h"

/* Whether an indirect jump goes into the middle of another function, and so may end calls. */
bool unwind_may_follow(uint32_t function, const struct transfer *transfer);

/* Where the node's function returns to, or 0 if no call has led to it. */
uint64_t unwind_return_address(const struct track *track, struct recording_node *node);

/* Moves the thread's stack to where a counted return, or such a jump, has led. */
void unwind_transfer(struct thread *thread, struct transfer transfer);

#endif
