#include "engine/linux/polls.h"

#include "engine/linux/guest_memory.h"
#include "engine/linux/timers.h"
#include "engine/linux/waits.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>

/* Whether another thread or a timer may need the turn and the clock meanwhile. */
static bool has_company(const struct thread *thread)
{
    for (const struct thread *other = thread_first(); other; other = thread_next(other))
        if (other != thread && thread_is_live(other))
            return true;
    return timers_are_set;
}

long polls_for_input(struct call *call)
{
    const uint64_t *a = call->arguments;
    struct pollfd input = {.fd = (int)a[0], .events = POLLIN};
    uint64_t flags = call->number == SYS_recvfrom ? a[3] : call->number == SYS_recvmsg ? a[2] : 0;
    struct timeval limit = {0};
    socklen_t limit_bytes = sizeof limit;
    if (flags & MSG_DONTWAIT || KERNEL(SYS_fcntl, a[0], F_GETFL) & (O_NONBLOCK | O_WRONLY))
        return syscalls_pass(call);
    KERNEL(SYS_getsockopt, a[0], SOL_SOCKET, SO_RCVTIMEO, &limit, &limit_bytes);
    struct waiter waiter = {.thread = call->thread, .deadline = NEVER, .polls = true};
    if (limit.tv_sec || limit.tv_usec)
        repeatable_deadline(call->thread, (struct timespec){limit.tv_sec, limit.tv_usec * 1000},
                            TIME_FROM_NOW, &waiter.deadline);
    while (has_company(call->thread) && KERNEL(SYS_ppoll, &input, 1, &(struct timespec){0}) == 0) {
        long result = waits_wait(&waiter);
        if (result == -ETIMEDOUT)
            return -EAGAIN;
        if (result == -EINTR)
            return waiter.deadline == NEVER ? waits_interrupted(call->thread) : result;
    }
    long result = syscalls_pass(call);
    if (result == -EAGAIN)
        repeatable_skip_to(waiter.deadline);
    return result;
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
