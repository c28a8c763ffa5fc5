#include "engine/linux/timers.h"

#include "collector/pages.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/repeatable.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/time.h>

#define SET_TICKS _IOW('T', 0, uint64_t)

enum {
    MOST_TIMERS = 1 << 16,
    /* So that no call which is merely slow lets a lent timer fire by real time. */
    SHORTEST_LOAN_NANOSECONDS = 100000000
};

enum timer_kind {
    TIMER_OF_PROCESS, /* its id is ITIMER_REAL, ITIMER_VIRTUAL or ITIMER_PROF */
    TIMER_POSIX,
    TIMER_DESCRIPTOR
};

struct timer {
    enum timer_kind kind;
    int id;
    bool is_lent;
    struct timer_due due;
    uint64_t interval;
    uint64_t unread; /* expirations of a descriptor, if it is still readable */
};

bool timers_are_set;

static struct timer *timers;
static unsigned count;
static bool any_is_lent;

#define FOR_SET_TIMERS(timer)                                                                      \
    for (struct timer * (timer) = timers; (timer) < timers + count; (timer)++)                     \
        if ((timer)->due.deadline != NEVER)

static const struct timer_due unset = {NEVER, NEVER};

/* A vfork child has timers of its own, and must leave its parent's alone. */
static bool is_owner(void)
{
    return !thread_is_foreign(cpu_current_thread());
}

static struct timer *find(enum timer_kind kind, int id)
{
    for (struct timer *timer = timers; timer < timers + count && is_owner(); timer++)
        if (timer->kind == kind && timer->id == id)
            return timer;
    return NULL;
}

/* NULL leaves a timer to the kernel. */
static struct timer *find_or_add(enum timer_kind kind, int id)
{
    struct timer *timer = find(kind, id);
    if (timer || count == MOST_TIMERS || !is_owner())
        return timer;
    if (!timers)
        timers = pages_allocate(MOST_TIMERS * sizeof *timers);
    timers[count] = (struct timer){.kind = kind, .id = id, .due = unset};
    return &timers[count++];
}

static bool counts_work(const struct timer *timer)
{
    return timer->kind == TIMER_OF_PROCESS && timer->id != ITIMER_REAL;
}

static uint64_t clock_of(const struct timer *timer)
{
    return counts_work(timer) ? repeatable_work() : repeatable_last_reading();
}

static void schedule(struct timer *timer, uint64_t deadline)
{
    timer->due = (struct timer_due){deadline, repeatable_real_time_of(deadline)};
    timers_are_set = deadline != NEVER;
    for (unsigned i = 0; i < count && !timers_are_set; i++)
        timers_are_set = timers[i].due.deadline != NEVER;
}

static void set_in_kernel(const struct timer *timer, uint64_t delay, uint64_t interval)
{
    const struct itimerspec fine = {as_timespec(interval), as_timespec(delay)};
    const struct itimerval coarse = {as_timeval(interval), as_timeval(delay ? delay + 999 : 0)};
    if (timer->kind == TIMER_OF_PROCESS)
        KERNEL(SYS_setitimer, timer->id, &coarse, 0);
    else
        KERNEL(timer->kind == TIMER_POSIX ? SYS_timer_settime : SYS_timerfd_settime, timer->id, 0,
               &fine, 0);
}

static bool is_readable(int descriptor)
{
    struct pollfd input = {.fd = descriptor, .events = POLLIN};
    return KERNEL(SYS_ppoll, &input, 1, &(struct timespec){0}) != 0;
}

/* The kernel's timer: both forms are four words, with the time that is left in the last two. */
static struct itimerspec kernel_state(const struct timer *timer)
{
    static const long calls[] = {SYS_getitimer, SYS_timer_gettime, SYS_timerfd_gettime};
    struct itimerspec state = {0};
    KERNEL(calls[timer->kind], timer->id, &state);
    return state;
}

static bool runs_in_kernel(const struct timer *timer)
{
    return nanoseconds_in(kernel_state(timer).it_value) != 0;
}

/* Moves on to the first deadline that is still ahead, and returns how many have passed. */
static uint64_t advance(struct timer *timer)
{
    uint64_t passed =
        timer->interval ? (clock_of(timer) - timer->due.deadline) / timer->interval + 1 : 1;
    schedule(timer, timer->interval ? timer->due.deadline + passed * timer->interval : NEVER);
    return passed;
}

static void fire(struct timer *timer)
{
    uint64_t passed = advance(timer);
    /* The kernel would notice a use of the processor only at its next tick. */
    if (counts_work(timer)) {
        KERNEL(SYS_kill, session->pid, timer->id == ITIMER_PROF ? SIGPROF : SIGVTALRM);
        return;
    }
    bool is_descriptor = timer->kind == TIMER_DESCRIPTOR;
    timer->unread = passed + (is_descriptor && is_readable(timer->id) ? timer->unread : 0);
    set_in_kernel(timer, 1, 0);
    /* Another process may read the descriptor first. */
    uint64_t until = repeatable_real_now() + SHORTEST_LOAN_NANOSECONDS;
    while (is_descriptor ? !is_readable(timer->id) && repeatable_real_now() < until
                         : runs_in_kernel(timer))
        continue;
    if (is_descriptor && timer->unread > 1)
        KERNEL(SYS_ioctl, timer->id, SET_TICKS, &timer->unread);
}

bool timers_fire(void)
{
    bool fired = false;
    if (!timers_are_set || !is_owner())
        return false;
    FOR_SET_TIMERS(timer)
    {
        if (timer->due.deadline <= clock_of(timer)) {
            fire(timer);
            fired = true;
        }
    }
    return fired;
}

struct timer_due timers_next(void)
{
    struct timer_due next = unset;
    if (!timers_are_set || !is_owner())
        return next;
    FOR_SET_TIMERS(timer)
    if (!counts_work(timer) && timer->due.deadline < next.deadline)
        next = timer->due;
    return next;
}

void timers_lend(void)
{
    if (any_is_lent || !is_owner())
        return;
    FOR_SET_TIMERS(timer)
    {
        /* Setting a descriptor would lose the expirations that it holds. */
        if (counts_work(timer) || (timer->kind == TIMER_DESCRIPTOR && is_readable(timer->id)))
            continue;
        uint64_t left = time_left(timer->due.real_deadline, repeatable_real_now());
        set_in_kernel(timer, left > SHORTEST_LOAN_NANOSECONDS ? left : SHORTEST_LOAN_NANOSECONDS,
                      0);
        any_is_lent = timer->is_lent = true;
    }
}

void timers_take_back(void)
{
    if (!any_is_lent || !is_owner())
        return;
    FOR_SET_TIMERS(timer)
    {
        if (timer->is_lent && runs_in_kernel(timer)) {
            set_in_kernel(timer, 0, 0);
        } else if (timer->is_lent) {
            repeatable_skip_to(timer->due.deadline);
            advance(timer);
            timer->unread = 1;
        }
        timer->is_lent = false;
    }
    any_is_lent = false;
}

/* What is left of a timer that is set is never zero. */
static uint64_t delay_of(const struct timer *timer)
{
    uint64_t left = time_left(timer->due.deadline, clock_of(timer));
    return timer->due.deadline == NEVER ? 0 : left ? left : 1;
}

static void give_up(struct timer *timer)
{
    if (timer->due.deadline != NEVER)
        set_in_kernel(timer, delay_of(timer), timer->interval);
    schedule(timer, NEVER);
}

void timers_give_up(void)
{
    for (unsigned i = 0; i < count && is_owner(); i++)
        give_up(&timers[i]);
}

void timers_forget(void)
{
    count = 0;
    timers_are_set = any_is_lent = false;
}

/* Makes `timer` stand for the kernel's, which may have been set before an exec. */
static struct itimerspec take_state(struct thread *thread, struct timer *timer)
{
    uint64_t now = repeatable_now(thread);
    struct itimerspec real = kernel_state(timer);
    if (timer->due.deadline == NEVER && nanoseconds_in(real.it_value)) {
        long unit = timer->kind == TIMER_OF_PROCESS ? 1000 : 1;
        real.it_value.tv_nsec *= unit;
        real.it_interval.tv_nsec *= unit;
        timer->interval = nanoseconds_in(real.it_interval);
        schedule(timer,
                 (counts_work(timer) ? clock_of(timer) : now) + nanoseconds_in(real.it_value));
        set_in_kernel(timer, 0, 0);
    }
    return (struct itimerspec){as_timespec(timer->interval), as_timespec(delay_of(timer))};
}

static long set(struct thread *thread, struct timer *timer, const struct itimerspec *wanted,
                enum time_base base)
{
    uint64_t deadline, first_repeat;
    if (repeatable_deadline(thread, wanted->it_interval, TIME_FROM_NOW, &first_repeat) ||
        repeatable_deadline(thread, wanted->it_value, base, &deadline))
        return -EINVAL;
    if (counts_work(timer) && deadline != NEVER)
        deadline = clock_of(timer) + nanoseconds_in(wanted->it_value);
    set_in_kernel(timer, 0, 0);
    timer->interval = first_repeat == NEVER ? 0 : nanoseconds_in(wanted->it_interval);
    schedule(timer, wanted->it_value.tv_sec || wanted->it_value.tv_nsec ? deadline : NEVER);
    /* One that is due already fires as the turn ends. */
    thread->turn.must_yield |= timer->due.deadline <= clock_of(timer);
    return 0;
}

long timers_alarm(struct call *call)
{
    struct timer *timer = find_or_add(TIMER_OF_PROCESS, ITIMER_REAL);
    if (!timer)
        return syscalls_pass(call);
    uint64_t left = nanoseconds_in(take_state(call->thread, timer).it_value);
    set(call->thread, timer, &(struct itimerspec){.it_value = {(uint32_t)call->arguments[0], 0}},
        TIME_FROM_NOW);
    uint64_t seconds = (left + NANOSECONDS_PER_SECOND / 2) / NANOSECONDS_PER_SECOND;
    return (long)(left && !seconds ? 1 : seconds);
}

long timers_interval_call(struct call *call)
{
    const uint64_t *a = call->arguments;
    bool sets = call->number == SYS_setitimer;
    struct itimerval given = {0};
    struct timer *timer =
        (uint32_t)a[0] <= ITIMER_PROF ? find_or_add(TIMER_OF_PROCESS, (int)a[0]) : NULL;
    if (!timer || (sets ? a[1] && !guest_read(&given, a[1], sizeof given) : !a[1]) ||
        (uint64_t)given.it_value.tv_usec >= 1000000 ||
        (uint64_t)given.it_interval.tv_usec >= 1000000)
        return syscalls_pass(call);
    struct itimerspec old = take_state(call->thread, timer);
    const struct itimerspec wanted = {{given.it_interval.tv_sec, given.it_interval.tv_usec * 1000},
                                      {given.it_value.tv_sec, given.it_value.tv_usec * 1000}};
    uint64_t left = nanoseconds_in(old.it_value);
    const struct itimerval reply = {as_timeval(nanoseconds_in(old.it_interval)),
                                    as_timeval(left && left < 1000 ? 1000 : left)};
    long result = sets ? set(call->thread, timer, &wanted, TIME_FROM_NOW) : 0;
    return result ? result : guest_reply(a[sets ? 2 : 1], &reply, sizeof reply, 0);
}

/* A timer on a processor's clock is left to the kernel. */
long timers_create(struct call *call)
{
    clockid_t clock = (clockid_t)call->arguments[0];
    long result = syscalls_pass(call);
    int id;
    if (!result && clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID &&
        clock != CLOCK_THREAD_CPUTIME_ID && guest_read(&id, call->arguments[2], sizeof id))
        find_or_add(TIMER_POSIX, id);
    return result;
}

static struct timer *timer_of(const struct call *call)
{
    int id = (int)call->arguments[0];
    if (call->number == SYS_timer_settime || call->number == SYS_timer_gettime)
        return find(TIMER_POSIX, id);
    return KERNEL(SYS_timerfd_gettime, id, &(struct itimerspec){0})
               ? NULL
               : find_or_add(TIMER_DESCRIPTOR, id);
}

long timers_set(struct call *call)
{
    const uint64_t *a = call->arguments;
    struct timer *timer = timer_of(call);
    struct itimerspec wanted;
    if (!timer || !guest_read(&wanted, a[2], sizeof wanted))
        return syscalls_pass(call);
    struct itimerspec old = take_state(call->thread, timer);
    long result = set(call->thread, timer, &wanted,
                      a[1] & TIMER_ABSTIME ? TIME_ON_EITHER_CLOCK : TIME_FROM_NOW);
    return result ? result : guest_reply(a[3], &old, sizeof old, 0);
}

long timers_get(struct call *call)
{
    struct timer *timer = timer_of(call);
    if (!timer || !call->arguments[1])
        return syscalls_pass(call);
    struct itimerspec state = take_state(call->thread, timer);
    return guest_reply(call->arguments[1], &state, sizeof state, 0);
}

static void remove_timer(struct timer *timer)
{
    schedule(timer, NEVER);
    *timer = timers[--count];
}

long timers_delete(struct call *call)
{
    struct timer *timer = find(TIMER_POSIX, (int)call->arguments[0]);
    if (timer)
        remove_timer(timer);
    return syscalls_pass(call);
}

/* The timer lives on, by real time, if there is a copy of its descriptor. */
long timers_close(struct call *call)
{
    const uint64_t *a = call->arguments;
    bool copies = call->number != SYS_close && call->number != SYS_close_range;
    uint32_t first = (uint32_t)a[copies];
    uint32_t last = call->number == SYS_close_range ? (uint32_t)a[1] : first;
    for (unsigned i = count; i-- && is_owner();) {
        uint32_t id = (uint32_t)timers[i].id;
        if (timers[i].kind == TIMER_DESCRIPTOR && id >= first && id <= last) {
            give_up(&timers[i]);
            remove_timer(&timers[i]);
        }
    }
    return syscalls_pass(call);
}
