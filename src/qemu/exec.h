/* The program's exec. The kernel cannot run an ARM program, so QEMU is started again for it. */
#ifndef FINEGRIND_QEMU_EXEC_H
#define FINEGRIND_QEMU_EXEC_H

#include "qemu/thread.h"

/* Takes execve's arguments, and needs the session's lock. Returns if the call is left to QEMU: true
 * if the recorder has been told, and must hear of a failure before the lock is released. */
bool exec_begin(struct thread *thread, uint64_t path, uint64_t arguments, uint64_t environment);

#endif
