/* The starts and ends of threads and processes.
 *
 * A thread is a real thread of the kernel, started on the engine's stack. A vfork child is run like
 * one, since it shares the memory, but has its own signal actions and profile. A forked child gets
 * a copy of the session, and keeps the translations. */
#ifndef FINEGRIND_ENGINE_LINUX_PROCESS_H
#define FINEGRIND_ENGINE_LINUX_PROCESS_H

#include "engine/linux/syscalls.h"

syscall_handler process_clone, process_clone3, process_set_tid_address, process_exit_thread,
    process_exit;

/* Gives the turn and the lock to those who share the memory, before an exit or exec; and takes the
 * lock again if the exec has failed. */
void process_leave_memory(struct thread *thread);
void process_return_to_memory(struct thread *thread);

/* Has the profile written, and returns the exit code to use. The caller must then end the process,
 * and touch nothing that others may share. */
int process_finish(struct thread *thread, int code, int signal);

/* Before an exit or exec, which would end the other threads in the middle of anything: gives their
 * vfork children some time to leave the shared memory. Lets go of the lock meanwhile. */
void process_await_vfork_children(struct thread *thread);

#endif
