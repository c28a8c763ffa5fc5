/* Waiting, in a repeatable run. The engine keeps the waiting threads in a list of its own, wakes
 * them in the order in which they came, and times them by the virtual clock. Only when no thread
 * can run does real time pass: they then look for changes made from outside. */
#ifndef FINEGRIND_ENGINE_LINUX_WAITS_H
#define FINEGRIND_ENGINE_LINUX_WAITS_H

#include "engine/linux/syscalls.h"

syscall_handler waits_futex, waits_sleep, waits_yield;

/* A call that reads from the descriptor in its first argument. */
syscall_handler waits_for_input;

/* poll, select, epoll_wait and their kin, in any run. */
syscall_handler waits_poll;

/* A turn ends: wakes those whose time has come, or whose descriptors may have become ready. */
void waits_end_turn(struct thread *thread);

/* Does for an ending thread what CLONE_CHILD_CLEARTID asks, while it still has its turn. */
void waits_clear_tid(struct thread *thread);

/* In a forked child. */
void waits_drop_others(void);

#endif
