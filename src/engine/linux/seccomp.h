/* The program's seccomp filters. In the kernel they would judge the engine's own system calls too,
 * and see addresses in the code cache, so the engine runs them itself on the program's calls. That
 * keeps the program's behaviour, but is no protection against it. */
#ifndef FINEGRIND_ENGINE_LINUX_SECCOMP_H
#define FINEGRIND_ENGINE_LINUX_SECCOMP_H

#include "engine/linux/syscalls.h"

syscall_handler seccomp_call, seccomp_prctl;

/* Runs the thread's filters. If they refuse, acts as they say and sets the call's result. */
bool seccomp_allows(const struct call *call, long *result);

/* Hands the filters to the kernel, before an exec of a program that runs natively. */
void seccomp_install_for_real(const struct thread *thread);

#endif
