/* The registers of a thread in a ptrace stop. */
#ifndef FINEGRIND_SAMPLER_TRACEE_H
#define FINEGRIND_SAMPLER_TRACEE_H

#include "stacks/processor.h"

#include <sys/types.h>

/* None is known if that fails, or the program is of another width. */
struct registers tracee_registers(pid_t thread);

/* A ptrace stop makes a few calls, such as epoll_wait, fail with EINTR. This has the kernel restart
 * them unless a handler runs, which only x86-64 lets a tracer arrange. */
void tracee_restart_interrupted_call(pid_t thread);

#endif
