#include "engine/linux/waits.h"

#include "engine/linux/guest_memory.h"
#include "engine/linux/repeatable.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>

#define NEVER UINT64_MAX

enum {
    IDLE_NANOSECONDS = 2000000,
    NANOSECONDS_PER_MILLISECOND = 1000000,
    STILL_WAITING = 1
};

struct waiter {
    struct thread *thread;
    uint64_t address; /* of a futex, or 0 */
    uint32_t value, bitset;
    uint64_t deadline;
    bool polls;    /* to be woken whenever another thread has done something */
    bool is_retry; /* nothing has run since this thread last looked */
    long result;
    struct waiter *next;
};

static struct waiter *waiters;

/* The thread whose turn ends is a poller that found nothing. */
static bool turn_was_idle;

void waits_drop_others(void)
{
    waiters = NULL;
}

static void wake(struct waiter **place, long result)
{
    struct waiter *waiter = *place;
    *place = waiter->next;
    waiter->result = result;
    turns_join(waiter->thread);
}

void waits_end_turn(struct thread *thread)
{
    if (!settings.repeatable)
        return;
    uint64_t now = turn_was_idle ? 0 : repeatable_now(thread);
    for (struct waiter **place = &waiters; *place && !turn_was_idle;) {
        struct waiter *waiter = *place;
        if (waiter->thread != thread && (waiter->polls || waiter->deadline <= now))
            wake(place, waiter->deadline <= now ? -ETIMEDOUT : 0);
        else
            place = &waiter->next;
    }
}

static struct waiter **place_of(const struct waiter *waiter)
{
    struct waiter **place = &waiters;
    while (*place != waiter)
        place = &(*place)->next;
    return place;
}

/* Of all that can run and `waiter`. */
static const struct waiter *first_to_time_out(const struct waiter *waiter)
{
    const struct waiter *first = NULL;
    for (const struct waiter *other = waiters; other; other = other->next)
        if ((other == waiter || !other->thread->turn.is_suspended) &&
            (!first || other->deadline < first->deadline))
            first = other;
    return first;
}

static uint64_t real_now(void)
{
    struct timespec now = {0};
    KERNEL(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static bool has_changed(const struct waiter *waiter)
{
    uint32_t value = 0;
    return waiter->address && guest_read(&value, waiter->address, sizeof value) &&
           value != waiter->value;
}

/* No thread can run. `real_deadline` is when the wait would end on a real clock. */
static void look_outside(struct waiter *waiter, uint64_t real_deadline)
{
    const struct waiter *first = real_deadline <= real_now() ? first_to_time_out(waiter) : NULL;
    if (first == waiter) {
        repeatable_skip_to(waiter->deadline);
        wake(place_of(waiter), -ETIMEDOUT);
    } else if (waiter->polls || has_changed(waiter)) {
        wake(place_of(waiter), 0);
    } else if (first) {
        /* In a crowd, it would not look for a long time. */
        KERNEL(SYS_futex, &first->thread->turn.granted, FUTEX_WAKE_PRIVATE, 1);
    }
}

static uint64_t real_deadline_of(struct thread *thread, uint64_t deadline)
{
    uint64_t now = repeatable_now(thread);
    return deadline == NEVER ? NEVER : real_now() + (deadline > now ? deadline - now : 0);
}

static struct timespec patience_until(uint64_t real_deadline)
{
    struct timespec usual = turns_patience(IDLE_NANOSECONDS);
    uint64_t now = real_now();
    uint64_t left = real_deadline > now ? real_deadline - now : NEVER;
    return left < (uint64_t)usual.tv_nsec ? (struct timespec){.tv_nsec = (long)left} : usual;
}

/* Returns 0 when woken, -ETIMEDOUT, or -EINTR; always with the turn. */
static long wait(struct waiter *waiter, uint64_t real_deadline)
{
    struct thread *thread = waiter->thread;
    waiter->result = STILL_WAITING;
    waiter->next = NULL;
    *place_of(NULL) = waiter;
    turn_was_idle = waiter->is_retry;
    turns_leave(thread);
    turn_was_idle = false;
    while (waiter->result == STILL_WAITING) {
        struct timespec patience = patience_until(real_deadline);
        const uint64_t arguments[6] = {(uint64_t)&thread->turn.granted, FUTEX_WAIT_PRIVATE, 0,
                                       (uint64_t)&patience};
        turns_begin_sleep(thread);
        arch_guarded_syscall(SYS_futex, arguments);
        turns_end_sleep();
        turns_skip_dead(thread);
        if (waiter->result != STILL_WAITING)
            break;
        if (thread->cpu.pending_signals)
            wake(place_of(waiter), -EINTR);
        else if (!turns_holder() || (turns_holder()->turn.syscall && real_deadline <= real_now()))
            look_outside(waiter, real_deadline);
    }
    turns_take(thread);
    return waiter->result;
}

/* Reads a timespec as a time on the virtual clock. `origin` is NEVER if it is relative. */
static long read_deadline(struct thread *thread, uint64_t address, uint64_t origin,
                          uint64_t *deadline)
{
    const uint64_t far_seconds = 1ULL << 33;
    struct timespec time;
    *deadline = NEVER;
    if (!address)
        return 0;
    if (!guest_read(&time, address, sizeof time))
        return -EFAULT;
    if (time.tv_sec < 0 || (uint64_t)time.tv_nsec >= NANOSECONDS_PER_SECOND)
        return -EINVAL;
    uint64_t value = (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
    if ((uint64_t)time.tv_sec < far_seconds)
        *deadline = origin == NEVER  ? repeatable_now(thread) + value
                    : value > origin ? value - origin
                                     : 0;
    return 0;
}

static bool restarts(const struct thread *thread)
{
    int number = thread->signals.pending[0].info.si_signo;
    return !signals_has_handler(thread, number) ||
           thread->signals.actions[number].flags & SA_RESTART;
}

static long futex_wait(struct call *call, bool is_absolute)
{
    const uint64_t *a = call->arguments;
    struct waiter waiter = {.thread = call->thread,
                            .address = a[0],
                            .value = (uint32_t)a[2],
                            .bitset = is_absolute ? (uint32_t)a[5] : FUTEX_BITSET_MATCH_ANY};
    clockid_t clock = a[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    long result = read_deadline(call->thread, a[3], is_absolute ? repeatable_origin(clock) : NEVER,
                                &waiter.deadline);
    uint32_t value = 0;
    if (result || a[0] % sizeof value || !waiter.bitset)
        return result ? result : -EINVAL;
    if (!guest_read(&value, a[0], sizeof value))
        return -EFAULT;
    if (value != waiter.value)
        return -EAGAIN;
    result = wait(&waiter, real_deadline_of(call->thread, waiter.deadline));
    return result == -EINTR && !a[3] && restarts(call->thread) ? SYSCALL_NOT_MADE : result;
}

static long futex_wake(uint64_t address, uint32_t most, uint32_t bitset)
{
    long woken = 0;
    for (struct waiter **place = &waiters; *place && woken < most;) {
        if ((*place)->address == address && (*place)->bitset & bitset) {
            wake(place, 0);
            woken++;
        } else {
            place = &(*place)->next;
        }
    }
    return woken;
}

long waits_futex(struct call *call)
{
    const uint64_t *a = call->arguments;
    int command = (int)a[1] & FUTEX_CMD_MASK;
    if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET)
        return futex_wait(call, command == FUTEX_WAIT_BITSET);
    bool wakes = command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET;
    bool wakes_two =
        command == FUTEX_REQUEUE || command == FUTEX_CMP_REQUEUE || command == FUTEX_WAKE_OP;
    if (!wakes && !wakes_two)
        return syscalls_pass_blocking(call);
    /* The kernel checks the arguments, does the operation, and wakes other processes. */
    long outside = KERNEL(SYS_futex, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (outside < 0)
        return outside;
    if (wakes)
        return outside +
               futex_wake(a[0], (uint32_t)a[2],
                          command == FUTEX_WAKE ? FUTEX_BITSET_MATCH_ANY : (uint32_t)a[5]);
    /* Waking where the kernel would move a waiter, or might leave it, is allowed of a futex. */
    long woken = futex_wake(a[0], (uint32_t)a[2], FUTEX_BITSET_MATCH_ANY);
    return outside + woken +
           futex_wake(command == FUTEX_WAKE_OP ? a[4] : a[0], (uint32_t)a[3],
                      FUTEX_BITSET_MATCH_ANY);
}

void waits_clear_tid(struct thread *thread)
{
    const uint32_t zero = 0;
    if (!thread->clear_tid_address)
        return;
    KERNEL(SYS_set_tid_address, 0);
    guest_write(thread->clear_tid_address, &zero, sizeof zero);
    futex_wake(thread->clear_tid_address, 1, FUTEX_BITSET_MATCH_ANY);
}

long waits_sleep(struct call *call)
{
    bool has_clock = call->number == SYS_clock_nanosleep;
    const uint64_t *a = call->arguments + (has_clock ? 2 : 0);
    bool is_absolute = has_clock && call->arguments[1] & TIMER_ABSTIME;
    struct waiter waiter = {.thread = call->thread};
    uint64_t origin = is_absolute ? repeatable_origin((clockid_t)call->arguments[0]) : NEVER;
    long result = a[0] ? read_deadline(call->thread, a[0], origin, &waiter.deadline) : -EFAULT;
    if (result)
        return result;
    uint64_t real_deadline = real_deadline_of(call->thread, waiter.deadline);
    if (wait(&waiter, real_deadline) != -EINTR)
        return 0;
    /* A signal comes in real time, so that much has passed. */
    uint64_t now = real_now();
    uint64_t left = real_deadline > now ? real_deadline - now : 0;
    repeatable_skip_to(waiter.deadline - left);
    struct timespec rest = {(time_t)(left / NANOSECONDS_PER_SECOND),
                            (long)(left % NANOSECONDS_PER_SECOND)};
    return a[1] && !is_absolute && !guest_write(a[1], &rest, sizeof rest) ? -EFAULT : -EINTR;
}

long waits_yield(struct call *call)
{
    call->thread->turn.must_yield = true;
    return 0;
}

static bool is_alone(const struct thread *thread)
{
    for (const struct thread *other = all_threads; other; other = other->next)
        if (other != thread && thread_is_live(other))
            return false;
    return true;
}

long waits_for_input(struct call *call)
{
    const uint64_t *a = call->arguments;
    struct pollfd input = {.fd = (int)a[0], .events = POLLIN};
    uint64_t flags = call->number == SYS_recvfrom ? a[3] : call->number == SYS_recvmsg ? a[2] : 0;
    struct timeval limit = {0};
    socklen_t limit_bytes = sizeof limit;
    KERNEL(SYS_getsockopt, a[0], SOL_SOCKET, SO_RCVTIMEO, &limit, &limit_bytes);
    if (limit.tv_sec || limit.tv_usec)
        return syscalls_pass_blocking(call);
    bool may_block = !is_alone(call->thread) && !(flags & MSG_DONTWAIT) &&
                     !(KERNEL(SYS_fcntl, a[0], F_GETFL) & (O_NONBLOCK | O_WRONLY));
    struct waiter waiter = {.thread = call->thread, .deadline = NEVER, .polls = true};
    for (; may_block && KERNEL(SYS_poll, &input, 1, 0) == 0; waiter.is_retry = true)
        if (wait(&waiter, NEVER) == -EINTR)
            return restarts(call->thread) ? SYSCALL_NOT_MADE : -EINTR;
    return syscalls_pass(call);
}

/* Which argument holds a call's time limit, and in what form. */
struct time_limit {
    int argument;
    enum {
        AS_MILLISECONDS,
        AS_TIMEVAL,
        AS_TIMESPEC
    } form;
};

static struct time_limit time_limit_of(long number)
{
    switch (number) {
    case SYS_poll:
        return (struct time_limit){2, AS_MILLISECONDS};
    case SYS_ppoll:
        return (struct time_limit){2, AS_TIMESPEC};
    case SYS_select:
        return (struct time_limit){4, AS_TIMEVAL};
    case SYS_pselect6:
        return (struct time_limit){4, AS_TIMESPEC};
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (struct time_limit){3, AS_MILLISECONDS};
    case SYS_epoll_pwait2:
        return (struct time_limit){3, AS_TIMESPEC};
    default:
        return (struct time_limit){-1, AS_TIMESPEC};
    }
}

static uint64_t poll_deadline(struct call *call, struct time_limit limit)
{
    uint64_t value = call->arguments[limit.argument];
    uint64_t deadline = NEVER;
    struct timeval time;
    if (limit.form == AS_TIMESPEC)
        read_deadline(call->thread, value, NEVER, &deadline);
    else if (limit.form == AS_MILLISECONDS && (int)value >= 0)
        deadline =
            repeatable_now(call->thread) + (uint64_t)(int)value * NANOSECONDS_PER_MILLISECOND;
    else if (limit.form == AS_TIMEVAL && value && guest_read(&time, value, sizeof time))
        deadline = repeatable_now(call->thread) + (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND +
                   (uint64_t)time.tv_usec * 1000;
    return deadline;
}

/* Makes the call without waiting. select empties its sets, so `last` says whether it may. */
static long poll_once(const struct call *call, struct time_limit limit, bool last)
{
    struct timespec no_time = {0};
    struct call once = *call;
    once.arguments[limit.argument] = limit.form == AS_MILLISECONDS ? 0 : (uint64_t)&no_time;
    fd_set sets[3];
    size_t set_bytes = ((uint32_t)call->arguments[0] + 63UL) / 64 * 8;
    bool has_sets = !last && (call->number == SYS_select || call->number == SYS_pselect6) &&
                    set_bytes <= sizeof sets[0];
    for (int i = 0; has_sets && i < 3; i++)
        if (call->arguments[1 + i] && guest_read(&sets[i], call->arguments[1 + i], set_bytes))
            once.arguments[1 + i] = (uint64_t)&sets[i];
    long result = arch_guarded_syscall(once.number, once.arguments);
    if (!has_sets || result <= 0)
        return result;
    for (int i = 0; i < 3; i++)
        if (call->arguments[1 + i] && !guest_write(call->arguments[1 + i], &sets[i], set_bytes))
            return -EFAULT;
    return result;
}

long waits_poll(struct call *call)
{
    struct time_limit limit = time_limit_of(call->number);
    if (!settings.repeatable || limit.argument < 0)
        return syscalls_pass_blocking(call);
    struct waiter waiter = {
        .thread = call->thread, .deadline = poll_deadline(call, limit), .polls = true};
    bool is_large_select = limit.argument == 4 && (uint32_t)call->arguments[0] > FD_SETSIZE;
    if (is_alone(call->thread) || is_large_select) {
        long result = syscalls_pass_blocking(call);
        if (!result)
            repeatable_skip_to(waiter.deadline);
        return result;
    }
    uint64_t real_deadline = real_deadline_of(call->thread, waiter.deadline);
    for (bool last = waiter.deadline <= repeatable_now(call->thread);; waiter.is_retry = true) {
        long result = poll_once(call, limit, last);
        if (result || last)
            return result;
        result = wait(&waiter, real_deadline);
        if (result == -EINTR)
            return result;
        last = result == -ETIMEDOUT;
    }
}
