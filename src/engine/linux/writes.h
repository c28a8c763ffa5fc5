/* Writing to a pipe or socket while processes take turns (isolation/rota.h). The reader cannot run
 * while the kernel waits for room, so the engine writes what fits and does the waiting itself. */
#ifndef FINEGRIND_ENGINE_LINUX_WRITES_H
#define FINEGRIND_ENGINE_LINUX_WRITES_H

#include "engine/linux/syscalls.h"

/* write, writev, sendto and sendmsg. */
syscall_handler writes_call;

#endif
