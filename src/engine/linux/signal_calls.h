/* The system calls by which the program manages its signals. */
#ifndef FINEGRIND_ENGINE_LINUX_SIGNAL_CALLS_H
#define FINEGRIND_ENGINE_LINUX_SIGNAL_CALLS_H

#include "engine/linux/syscalls.h"

syscall_handler signal_calls_action, signal_calls_mask, signal_calls_pending, signal_calls_stack,
    signal_calls_return, signal_calls_take;

/* For sigsuspend, and the calls that wait under a mask of their own. */
syscall_handler signal_calls_wait_with_mask;

#endif
