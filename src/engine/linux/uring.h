/* io_uring. Its waits take a signal mask, and in a repeatable run its deadlines must be moved from
 * the virtual clock to the real one, which means finding them in the program's rings. */
#ifndef FINEGRIND_ENGINE_LINUX_URING_H
#define FINEGRIND_ENGINE_LINUX_URING_H

#include "engine/linux/syscalls.h"

/* The address of the mask that io_uring_enter waits with, or 0. */
uint64_t uring_mask_address(const struct call *call);

/* In any run. */
syscall_handler uring_enter;

/* In a repeatable run, these learn where the rings are. */
syscall_handler uring_setup, uring_mmap, uring_munmap;

#endif
