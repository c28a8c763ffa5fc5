/* Futexes in a repeatable run. Threads wait in the engine (waits.h), and wakes go to the kernel as
 * well, for the sake of other processes. */
#ifndef FINEGRIND_ENGINE_LINUX_FUTEXES_H
#define FINEGRIND_ENGINE_LINUX_FUTEXES_H

#include "engine/linux/syscalls.h"

/* futex; futex_waitv; and futex_wait, futex_wake and futex_requeue. */
syscall_handler futexes_call, futexes_wait_for_any, futexes_newer_call;

/* These do for an ending thread what the kernel would, while it still has its turn: what
 * CLONE_CHILD_CLEARTID asks, and marking the robust mutexes that it holds. */
void futexes_clear_tid(struct thread *thread);
void futexes_abandon(const struct thread *thread);

#endif
