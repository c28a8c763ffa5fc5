#include "engine/linux/syscalls.h"
#include "engine/thread_locals.h"

#include "collector/bookings.h"
#include "collector/callstack.h"
#include "engine/code_cache.h"
#include "engine/linux/exec.h"
#include "engine/linux/futexes.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/identity.h"
#include "engine/linux/isolation/isolation.h"
#include "engine/linux/mappings.h"
#include "engine/linux/polls.h"
#include "engine/linux/process.h"
#include "engine/linux/repeatable.h"
#include "engine/linux/seccomp.h"
#include "engine/linux/signal_calls.h"
#include "engine/linux/system_files.h"
#include "engine/linux/terminal.h"
#include "engine/linux/timers.h"
#include "engine/linux/tracing.h"
#include "engine/linux/uring.h"
#include "engine/linux/waits.h"
#include "engine/linux/writes.h"

#include <errno.h>
#include <linux/prctl.h>
#include <sys/stat.h>
#include <time.h>

enum {
    INSTRUCTIONS_FOR_SYSCALL = 1000
};

/* Whether a call ends by itself, however long the kernel works on it. */
static bool needs_nobody(const struct call *call)
{
    const unsigned memory_devices = 1;
    struct stat status = {0};
    switch (call->number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
        KERNEL(SYS_fstat, call->arguments[0], &status);
        return S_ISREG(status.st_mode) ||
               (S_ISCHR(status.st_mode) && status.st_rdev >> 8 == memory_devices);
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_fallocate:
    case SYS_copy_file_range:
    case SYS_getrandom:
    case SYS_madvise:
    case SYS_msync:
    case SYS_mlock:
        return true;
    default:
        return false;
    }
}

static long pass_repeatably(struct call *call, bool keeps_turn)
{
    struct thread *thread = call->thread;
    turns_begin_call(thread, keeps_turn);
    if (timers_are_set && turns_others_are_outside(thread) && !needs_nobody(call))
        timers_lend();
    session_unlock();
    long result = arch_guarded_syscall(call->number, call->arguments);
    thread->turn.syscall = 0;
    session_lock();
    timers_take_back();
    turns_end_call(thread);
    return result;
}

long syscalls_pass_blocking(struct call *call)
{
    if (settings.repeatable)
        return pass_repeatably(call, false);
    if (settings.serial)
        turns_leave(call->thread);
    session_unlock();
    long result = arch_guarded_syscall(call->number, call->arguments);
    session_lock();
    if (settings.serial)
        turns_take(call->thread);
    return result;
}

long syscalls_pass(struct call *call)
{
    return settings.repeatable ? pass_repeatably(call, true) : syscalls_pass_blocking(call);
}

/* A restartable sequence is known to the kernel by its address, which translation changes, and a
 * hardware shadow stack would object to our calls and returns. Every user has a path without. */
static long unavailable(struct call *call)
{
    (void)call;
    return -ENOSYS;
}

static long prctl(struct call *call)
{
    switch ((int)call->arguments[0]) {
    case PR_SET_SECCOMP:
    case PR_GET_SECCOMP:
        return seccomp_prctl(call);
    case PR_SET_SYSCALL_USER_DISPATCH:
        session_warn("the program asked to intercept its own system calls, which fails with EINVAL "
                     "under `record`");
        return -EINVAL;
    default:
        return syscalls_pass(call);
    }
}

static long read_input(struct call *call)
{
    terminal_give_up((int)call->arguments[0]);
    return settings.fixed_random ? repeatable_read(call) : syscalls_pass(call);
}

static long follow_path(struct call *call)
{
    return settings.repeatable ? system_files_follow_path(call) : identity_follow_path(call);
}

static long control_device(struct call *call)
{
    terminal_note_control((int)call->arguments[0], call->arguments[1]);
    return syscalls_pass(call);
}

static syscall_handler *const handlers[] = {
    [SYS_mmap] = mappings_mmap,
    [SYS_munmap] = mappings_munmap,
    [SYS_mprotect] = mappings_mprotect,
    [SYS_pkey_mprotect] = mappings_mprotect,
    [SYS_mremap] = mappings_mremap,
    [SYS_madvise] = mappings_madvise,
    [SYS_brk] = mappings_brk,
    [SYS_shmat] = mappings_shmat,
    [SYS_shmdt] = mappings_shmdt,
    [SYS_getrlimit] = memory_limits_call,
    [SYS_setrlimit] = memory_limits_call,
    [SYS_prlimit64] = memory_limits_call,
    [SYS_mlockall] = memory_limits_lock_all,
    [SYS_munlockall] = memory_limits_lock_all,

    [SYS_rt_sigaction] = signal_calls_action,
    [SYS_rt_sigprocmask] = signal_calls_mask,
    [SYS_rt_sigpending] = signal_calls_pending,
    [SYS_rt_sigtimedwait] = signal_calls_take,
    [SYS_rt_sigreturn] = signal_calls_return,
    [SYS_sigaltstack] = signal_calls_stack,
    [SYS_rt_sigsuspend] = signal_calls_wait_with_mask,
    [SYS_ppoll] = signal_calls_wait_with_mask,
    [SYS_pselect6] = signal_calls_wait_with_mask,
    [SYS_epoll_pwait] = signal_calls_wait_with_mask,
    [SYS_epoll_pwait2] = signal_calls_wait_with_mask,
    [SYS_io_pgetevents] = signal_calls_wait_with_mask,
    [SYS_io_uring_enter] = signal_calls_wait_with_mask,

    [SYS_clone] = process_clone,
    [SYS_clone3] = process_clone3,
    [SYS_set_tid_address] = process_set_tid_address,
    [SYS_exit] = process_exit_thread,
    [SYS_exit_group] = process_exit,
    [SYS_execve] = exec_program,
    [SYS_execveat] = exec_program,
    [SYS_ptrace] = tracing_call,

    [SYS_readlinkat] = identity_readlink,
    [SYS_openat] = follow_path,
    [SYS_openat2] = follow_path,
    [SYS_newfstatat] = follow_path,
    [SYS_statx] = follow_path,
    [SYS_faccessat] = follow_path,
    [SYS_faccessat2] = follow_path,

    [SYS_read] = read_input,
    [SYS_readv] = read_input,
    [SYS_pread64] = read_input,
    [SYS_preadv] = read_input,
    [SYS_preadv2] = read_input,
    [SYS_getrandom] = repeatable_getrandom,
    [SYS_write] = terminal_write,
    [SYS_writev] = terminal_write,
    [SYS_ioctl] = control_device,

    [SYS_prctl] = prctl,
    [SYS_seccomp] = seccomp_call,
    [SYS_rseq] = unavailable,
    [SYS_MAP_SHADOW_STACK] = unavailable,

#ifdef SYS_open
    [SYS_fork] = process_clone,
    [SYS_vfork] = process_clone,
    [SYS_readlink] = identity_readlink,
    [SYS_open] = follow_path,
    [SYS_stat] = follow_path,
    [SYS_access] = follow_path,
#endif
};

/* These come first in a repeatable run. */
static syscall_handler *const repeatable_handlers[] = {
    [SYS_clock_gettime] = repeatable_clock,
    [SYS_gettimeofday] = repeatable_clock,
    [SYS_clock_settime] = repeatable_set_clock,
    [SYS_settimeofday] = repeatable_set_clock,
    [SYS_adjtimex] = repeatable_set_clock,
    [SYS_clock_adjtime] = repeatable_set_clock,
    [SYS_times] = repeatable_usage,
    [SYS_getrusage] = repeatable_usage,
    [SYS_wait4] = repeatable_wait_for_child,
    [SYS_waitid] = repeatable_wait_for_child,
    [SYS_getcpu] = repeatable_cpu,

    [SYS_futex] = futexes_call,
    [SYS_FUTEX_WAITV] = futexes_wait_for_any,
    [SYS_FUTEX_WAKE] = futexes_newer_call,
    [SYS_FUTEX_WAIT] = futexes_newer_call,
    [SYS_FUTEX_REQUEUE] = futexes_newer_call,
    [SYS_nanosleep] = waits_sleep,
    [SYS_clock_nanosleep] = waits_sleep,
    [SYS_sched_yield] = waits_yield,
    [SYS_kill] = waits_send_signal,
    [SYS_tkill] = waits_send_signal,
    [SYS_tgkill] = waits_send_signal,
    [SYS_rt_sigqueueinfo] = waits_send_signal,
    [SYS_rt_tgsigqueueinfo] = waits_send_signal,
    [SYS_pidfd_send_signal] = waits_send_signal,

    [SYS_recvfrom] = polls_for_input,
    [SYS_recvmsg] = polls_for_input,
    [SYS_recvmmsg] = polls_for_input,
    [SYS_accept] = polls_for_input,
    [SYS_accept4] = polls_for_input,
    [SYS_write] = writes_call,
    [SYS_writev] = writes_call,
    [SYS_sendto] = writes_call,
    [SYS_sendmsg] = writes_call,
    [SYS_splice] = polls_for_transfer,
    [SYS_tee] = polls_for_transfer,
    [SYS_sendfile] = polls_for_transfer,
    [SYS_flock] = polls_for_lock,
    [SYS_mq_timedsend] = polls_call,
    [SYS_mq_timedreceive] = polls_call,
    [SYS_semtimedop] = polls_call,
    [SYS_io_getevents] = polls_call,
    [SYS_io_uring_setup] = uring_setup,
    [SYS_mmap] = uring_mmap,
    [SYS_munmap] = uring_munmap,

    [SYS_setitimer] = timers_interval_call,
    [SYS_getitimer] = timers_interval_call,
    [SYS_timer_create] = timers_create,
    [SYS_timer_settime] = timers_set,
    [SYS_timer_gettime] = timers_get,
    [SYS_timer_delete] = timers_delete,
    [SYS_timerfd_settime] = timers_set,
    [SYS_timerfd_gettime] = timers_get,
    [SYS_close] = timers_close,
    [SYS_close_range] = timers_close,
    [SYS_dup3] = timers_close,

#ifdef SYS_time
    [SYS_time] = repeatable_clock,
    [SYS_pause] = waits_pause,
    [SYS_poll] = polls_call,
    [SYS_select] = polls_call,
    [SYS_epoll_wait] = polls_call,
    [SYS_alarm] = timers_alarm,
    [SYS_dup2] = timers_close,
#endif
};

#define HANDLER_IN(table, number)                                                                  \
    ((unsigned long)(number) < sizeof(table) / sizeof((table)[0]) ? (table)[number] : NULL)

static long serve(struct call *call)
{
    syscall_handler *handler =
        settings.repeatable ? HANDLER_IN(repeatable_handlers, call->number) : NULL;
    if (!handler)
        handler = HANDLER_IN(handlers, call->number);
    long result;
    if (arch_own_syscall(call, &result))
        return result;
    return handler ? handler(call) : syscalls_pass(call);
}

long syscalls_make(struct call *call)
{
    long verdict = 0;
    /* Or a loop of system calls would hold its turn, and the virtual clock, for very long. */
    if (settings.repeatable)
        call->thread->track.instructions_run += INSTRUCTIONS_FOR_SYSCALL;
    if (call->thread->filter && !seccomp_allows(call, &verdict))
        return verdict;
    if (settings.site_counters && !thread_is_foreign(call->thread))
        follower_before_syscall(call->number, call->arguments[0]);
    long result = settings.isolate ? isolation_call(call, serve) : serve(call);
    thread_locals_follow(call->thread);
    return result;
}

static long make_timed(struct call *call, uint32_t site)
{
    static const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID};
    int count = settings.systime == SYSTIME_NSEC ? 2 : 1;
    uint32_t generation = code_cache.generation;
    uint64_t began[2];
    for (int i = 0; i < count; i++)
        began[i] = kernel_nanoseconds(clocks[i]);
    long result = syscalls_make(call);
    for (int i = count; i-- && generation == code_cache.generation;) {
        /* A forked child's processor time starts again. */
        uint64_t now = kernel_nanoseconds(clocks[i]);
        struct track *track = &call->thread->track;
        bookings_counters(track, nodes_number(track, track->node), site)[i] +=
            now > began[i] ? now - began[i] : 0;
    }
    return result;
}

bool syscalls_run(struct thread *thread, unsigned instruction_bytes, uint32_t site)
{
    struct cpu *cpu = &thread->cpu;
    struct call call = {.thread = thread};
    arch_begin_syscall(cpu, &call);
    bool is_timed = settings.systime && site != NO_SITE && callstack_is_collecting(&thread->track);
    long result = is_timed ? make_timed(&call, site) : syscalls_make(&call);
    if (result == SYSCALL_NOT_MADE)
        cpu->pc -= instruction_bytes;
    else if (result != SYSCALL_SET_STATE)
        arch_set_result(cpu, result);
    return result != SYSCALL_NOT_MADE && result != SYSCALL_SET_STATE;
}
