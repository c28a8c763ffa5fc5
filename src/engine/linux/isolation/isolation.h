/* --isolate: the program sees the same folder, process ids and machine everywhere. No namespace is
 * needed, and so no privilege: each system call's arguments are turned into real ones, and its
 * results back. paths.h, ids.h and machine.h have the three parts, and rota.h orders
 * the processes. */
#ifndef FINEGRIND_ENGINE_LINUX_ISOLATION_ISOLATION_H
#define FINEGRIND_ENGINE_LINUX_ISOLATION_ISOLATION_H

#include "engine/linux/syscalls.h"
#include "protocol/isolation.h"

/* NULL unless the run is isolated. */
extern struct isolation *isolation;

/* Before the program is loaded. */
void isolation_start(void);

/* Makes the call through `serve`, as it would be without isolation. */
long isolation_call(struct call *call, syscall_handler *serve);

#endif
