#include "engine/linux/tracing.h"

#include "engine/linux/guest_memory.h"
#include "engine/slow_exit.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>

enum {
    LOOK_NANOSECONDS = 50000,
    /* A thread that has not stopped by then is deep in the kernel, and stops on its way out. */
    LOOKS_FOR_STOP = 2000
};

static struct thread *thread_with(uint32_t tid)
{
    struct thread *thread = thread_first();
    while (thread && !(thread_is_live(thread) && thread->track.area->tid == tid))
        thread = thread_next(thread);
    return thread;
}

static long pass_locked(const struct call *call)
{
    const uint64_t *a = call->arguments;
    return KERNEL(SYS_ptrace, a[0], a[1], a[2], a[3]);
}

/* Leaves the news of the stop for the program to collect. */
static void await_stop(uint32_t tid)
{
    for (int look = 0; look < LOOKS_FOR_STOP; look++) {
        siginfo_t info = {0};
        if (KERNEL(SYS_waitid, P_PID, tid, &info, WSTOPPED | WNOHANG | WNOWAIT | __WALL, 0) ||
            info.si_pid)
            return;
        KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = LOOK_NANOSECONDS}, 0);
    }
}

static long stop(const struct call *call, struct thread *traced)
{
    session_stop_threads();
    long result = pass_locked(call);
    if (result)
        return result;
    await_stop(traced->track.area->tid);
    turns_suspend(traced);
    slow_exit_complete(traced);
    return 0;
}

static long read_registers(const struct call *call, const struct thread *traced)
{
    struct iovec set = {(void *)call->arguments[3], sizeof(struct user_regs_struct)};
    long result = pass_locked(call);
    if (result)
        return result;
    if (call->arguments[0] == PTRACE_GETREGSET)
        guest_read(&set, call->arguments[3], sizeof set);
    arch_show_registers(&traced->cpu, (uint64_t)set.iov_base, set.iov_len);
    return 0;
}

long tracing_call(struct call *call)
{
    uint64_t request = call->arguments[0];
    struct thread *traced = thread_with((uint32_t)call->arguments[1]);
    if (!traced || traced == call->thread)
        return syscalls_pass(call);
    /* A traced thread that runs on would stop at each of the engine's signals. */
    if (request == PTRACE_SEIZE)
        return -EIO;
    if (request == PTRACE_ATTACH)
        return stop(call, traced);
#ifdef PT_GETREGS
    if (request == PTRACE_GETREGS)
        return read_registers(call, traced);
#endif
    if (request == PTRACE_GETREGSET && (uint32_t)call->arguments[2] == NT_PRSTATUS)
        return read_registers(call, traced);
    return syscalls_pass(call);
}
