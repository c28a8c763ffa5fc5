#include "engine/linux/polls.h"

#include "engine/linux/guest_memory.h"
#include "engine/linux/isolation/rota.h"
#include "engine/linux/timers.h"
#include "engine/linux/waits.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* Whether another thread or process, or a timer, may need the turn and the clock meanwhile. */
static bool has_company(const struct thread *thread)
{
    for (const struct thread *other = thread_first(); other; other = thread_next(other))
        if (other != thread && thread_is_live(other))
            return true;
    return timers_are_set || rota_is_shared();
}

long polls_try(const struct call *call, long (*attempt)(const struct call *), uint64_t deadline)
{
    struct waiter waiter = {.thread = call->thread, .deadline = deadline, .polls = true};
    /* What can be done comes before a signal or the time limit, as in the kernel. */
    for (long woken = 0; woken || has_company(call->thread); woken = waits_wait(&waiter)) {
        long result = attempt(call);
        if (result != -EAGAIN || woken == -ETIMEDOUT)
            return result;
        if (woken == -EINTR)
            return deadline == NEVER ? waits_interrupted(call->thread) : woken;
    }
    return POLLS_LEFT_TO_KERNEL;
}

bool polls_may_wait(uint64_t descriptor, int access)
{
    long mode = KERNEL(SYS_fcntl, descriptor, F_GETFL);
    return !(mode & O_NONBLOCK) && ((mode & O_ACCMODE) == access || (mode & O_ACCMODE) == O_RDWR);
}

uint64_t polls_socket_deadline(struct thread *thread, uint64_t descriptor, int option)
{
    uint64_t deadline = NEVER;
    struct timeval limit = {0};
    socklen_t limit_bytes = sizeof limit;
    KERNEL(SYS_getsockopt, descriptor, SOL_SOCKET, option, &limit, &limit_bytes);
    if (limit.tv_sec || limit.tv_usec)
        repeatable_deadline(thread, (struct timespec){limit.tv_sec, limit.tv_usec * 1000},
                            TIME_FROM_NOW, &deadline);
    return deadline;
}

static bool is_ready(uint64_t descriptor, short events)
{
    struct pollfd wanted = {.fd = (int)descriptor, .events = events};
    return KERNEL(SYS_ppoll, &wanted, 1, &(struct timespec){0}) != 0;
}

static long look_for_input(const struct call *call)
{
    return is_ready(call->arguments[0], POLLIN) ? POLLS_LEFT_TO_KERNEL : -EAGAIN;
}

long polls_for_input(struct call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t flags = call->number == SYS_recvfrom || call->number == SYS_recvmmsg ? a[3]
                     : call->number == SYS_recvmsg                                ? a[2]
                                                                                  : 0;
    if (flags & MSG_DONTWAIT || !polls_may_wait(a[0], O_RDONLY))
        return syscalls_pass(call);
    uint64_t deadline = polls_socket_deadline(call->thread, a[0], SO_RCVTIMEO);
    long result = polls_try(call, look_for_input, deadline);
    if (result != POLLS_LEFT_TO_KERNEL)
        return result;
    result = syscalls_pass(call);
    if (result == -EAGAIN)
        repeatable_skip_to(deadline);
    return result;
}

/* For a call that is tried in turns only while processes share them. */
static long try_among_processes(struct call *call, bool may_wait,
                                long (*attempt)(const struct call *))
{
    long result =
        may_wait && rota_is_shared() ? polls_try(call, attempt, NEVER) : POLLS_LEFT_TO_KERNEL;
    return result == POLLS_LEFT_TO_KERNEL ? syscalls_pass(call) : result;
}

/* A socket says that it has no room long before a write would wait, so only a pipe is asked. */
static long look_at_both_ends(const struct call *call)
{
    const uint64_t *a = call->arguments;
    bool is_file = call->number == SYS_sendfile;
    uint64_t from = a[is_file], to = a[is_file ? 0 : call->number == SYS_tee ? 1 : 2];
    bool waits = (polls_may_wait(from, O_RDONLY) && !is_ready(from, POLLIN)) ||
                 (polls_may_wait(to, O_WRONLY) && KERNEL(SYS_fcntl, to, F_GETPIPE_SZ) > 0 &&
                  !is_ready(to, POLLOUT));
    return waits ? -EAGAIN : POLLS_LEFT_TO_KERNEL;
}

long polls_for_transfer(struct call *call)
{
    bool may_wait = call->number == SYS_sendfile ||
                    !(call->arguments[call->number == SYS_tee ? 3 : 5] & SPLICE_F_NONBLOCK);
    return try_among_processes(call, may_wait, look_at_both_ends);
}

static long try_lock(const struct call *call)
{
    return KERNEL(SYS_flock, call->arguments[0], call->arguments[1] | LOCK_NB);
}

long polls_for_lock(struct call *call)
{
    return try_among_processes(call, !(call->arguments[1] & LOCK_NB), try_lock);
}

static long try_child(const struct call *call)
{
    const uint64_t *a = call->arguments;
    if (call->number == SYS_wait4) {
        long child = KERNEL(SYS_wait4, a[0], a[1], a[2] | WNOHANG, a[3]);
        return child ? child : -EAGAIN;
    }
    siginfo_t info = {0};
    if (!KERNEL(SYS_waitid, a[0], a[1], &info, a[3] | WNOHANG | WNOWAIT, 0) && !info.si_pid)
        return -EAGAIN;
    return KERNEL(SYS_waitid, a[0], a[1], a[2], a[3] | WNOHANG, a[4]);
}

long polls_for_child(struct call *call)
{
    if (!rota_is_shared())
        return syscalls_pass_blocking(call);
    if (call->arguments[call->number == SYS_wait4 ? 2 : 3] & WNOHANG)
        return syscalls_pass(call);
    long result = polls_try(call, try_child, NEVER);
    return result == POLLS_LEFT_TO_KERNEL ? syscalls_pass_blocking(call) : result;
}

static bool is_select(long number)
{
#ifdef SYS_select
    if (number == SYS_select)
        return true;
#endif
    return number == SYS_pselect6;
}

static struct time_limit time_limit_of(long number)
{
    switch (number) {
#ifdef SYS_poll
    case SYS_poll:
        return (struct time_limit){2, AS_MILLISECONDS, .can_be_tried = true};
    case SYS_select:
        return (struct time_limit){4, AS_TIMEVAL, .can_be_tried = true};
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (struct time_limit){3, AS_MILLISECONDS, .can_be_tried = true};
    case SYS_ppoll:
        return (struct time_limit){2, .can_be_tried = true};
    case SYS_pselect6:
        return (struct time_limit){4, .can_be_tried = true};
    case SYS_epoll_pwait2:
        return (struct time_limit){3, .can_be_tried = true};
    case SYS_rt_sigtimedwait:
        return (struct time_limit){2, .timed_out = -EAGAIN, .can_be_tried = true};
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
        return (struct time_limit){4, AS_TIMESPEC, TIME_CALENDAR, -ETIMEDOUT, true};
    case SYS_semtimedop:
        return (struct time_limit){3, .timed_out = -EAGAIN};
    default: /* io_getevents and io_pgetevents */
        return (struct time_limit){.argument = 4};
    }
}

static long read_deadline(const struct call *call, struct time_limit limit, uint64_t *deadline)
{
    uint64_t value = call->arguments[limit.argument];
    struct timeval time = {(int)value / 1000, (int)value % 1000 * 1000L};
    *deadline = NEVER;
    if (limit.form == AS_TIMESPEC)
        return repeatable_read_deadline(call->thread, value, limit.base, deadline);
    if (limit.form == AS_MILLISECONDS ? (int)value < 0 : !value)
        return 0;
    if (limit.form == AS_TIMEVAL && !guest_read(&time, value, sizeof time))
        return -EFAULT;
    struct timespec fine = {time.tv_sec + time.tv_usec / 1000000, time.tv_usec % 1000000 * 1000};
    return repeatable_deadline(call->thread, fine, TIME_FROM_NOW, deadline);
}

/* The kernel is given a copy of the limit, since it may write the real time that was left there. */
static long pass_until(const struct call *call, struct time_limit limit, uint64_t deadline)
{
    struct call real = *call;
    uint64_t left = time_left(deadline, repeatable_last_reading());
    struct timeval coarse = as_timeval(left);
    struct timespec fine =
        limit.base == TIME_FROM_NOW
            ? as_timespec(left)
            : repeatable_for_kernel(deadline,
                                    limit.base == TIME_CALENDAR ? CLOCK_REALTIME : CLOCK_MONOTONIC);
    if (deadline != NEVER && limit.form != AS_MILLISECONDS)
        real.arguments[limit.argument] =
            limit.form == AS_TIMEVAL ? (uint64_t)&coarse : (uint64_t)&fine;
    long result = syscalls_pass_blocking(&real);
    if (result == limit.timed_out)
        repeatable_skip_to(deadline);
    return result;
}

long polls_wait_in_kernel(struct call *call, struct time_limit limit)
{
    uint64_t deadline;
    long result = read_deadline(call, limit, &deadline);
    return result ? result : pass_until(call, limit, deadline);
}

/* Makes the call without waiting. select empties its sets, so `last` says whether it may. */
static long try_once(const struct call *call, struct time_limit limit, bool last)
{
    struct timespec no_time = {0};
    struct call once = *call;
    once.arguments[limit.argument] = limit.form == AS_MILLISECONDS ? 0 : (uint64_t)&no_time;
    fd_set sets[3];
    size_t set_bytes = ((uint32_t)call->arguments[0] + 63UL) / 64 * 8;
    bool has_sets = !last && is_select(call->number);
    for (int i = 0; has_sets && i < 3; i++)
        if (call->arguments[1 + i] && guest_read(&sets[i], call->arguments[1 + i], set_bytes))
            once.arguments[1 + i] = (uint64_t)&sets[i];
    long result = arch_guarded_syscall(once.number, once.arguments);
    for (int i = 0; has_sets && result > 0 && i < 3; i++)
        result = guest_reply(call->arguments[1 + i], &sets[i], set_bytes, result);
    return result;
}

static long keep_trying(const struct call *call, struct time_limit limit, uint64_t deadline)
{
    struct waiter waiter = {.thread = call->thread, .deadline = deadline, .polls = true};
    for (bool last = deadline <= repeatable_last_reading();;) {
        long result = try_once(call, limit, last);
        if (result != limit.timed_out || last)
            return result;
        result = waits_wait(&waiter);
        if (result == -EINTR)
            return limit.base == TIME_FROM_NOW ? result : waits_interrupted(call->thread);
        last = result == -ETIMEDOUT;
    }
}

long polls_call(struct call *call)
{
    const uint64_t *a = call->arguments;
    if (!settings.repeatable)
        return syscalls_pass_blocking(call);
    if (call->number == SYS_rt_sigsuspend && a[0])
        *call = (struct call){call->thread, SYS_ppoll, {0, 0, 0, a[0], a[1]}};
    else if (call->number == SYS_rt_sigsuspend)
        return -EFAULT;
    struct time_limit limit = time_limit_of(call->number);
    uint64_t deadline;
    long result = read_deadline(call, limit, &deadline);
    if (result)
        return result;
    bool is_large_select = is_select(call->number) && (uint32_t)a[0] > FD_SETSIZE;
    result = limit.can_be_tried && has_company(call->thread) && !is_large_select
                 ? keep_trying(call, limit, deadline)
                 : pass_until(call, limit, deadline);
    if (deadline != NEVER && (is_select(call->number) || call->number == SYS_ppoll)) {
        uint64_t left = time_left(deadline, repeatable_last_reading());
        struct timeval coarse = as_timeval(left);
        struct timespec fine = as_timespec(left);
        guest_write(a[limit.argument], limit.form == AS_TIMEVAL ? (void *)&coarse : (void *)&fine,
                    sizeof fine);
    }
    return result;
}
