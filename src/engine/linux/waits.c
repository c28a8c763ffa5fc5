#include "engine/linux/waits.h"

#include "engine/linux/guest_memory.h"
#include "engine/linux/isolation/rota.h"
#include "engine/linux/repeatable.h"
#include "engine/linux/timers.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>

#define STILL_WAITING LONG_MAX

enum {
    IDLE_NANOSECONDS = 2000000
};

/* By their tickets. */
static struct waiter *waiters;
static uint64_t tickets;

/* The thread whose turn ends is a poller that found nothing. */
static bool turn_was_idle;

/* Some turn was not idle, since the process last passed its own on for want of work. */
static bool has_worked;

void waits_drop_others(void)
{
    waiters = NULL;
    timers_forget();
}

static struct waiter **place_of(const struct waiter *waiter)
{
    struct waiter **place = &waiters;
    while (*place && (*place)->ticket < waiter->ticket)
        place = &(*place)->next;
    return place;
}

static void wake(struct waiter **place, long result)
{
    struct waiter *waiter = *place;
    *place = waiter->next;
    waiter->result = result;
    turns_join(waiter->thread);
}

long waits_wake(uint64_t address, uint32_t most, uint32_t bitset)
{
    long woken = 0;
    for (struct waiter **place = &waiters; *place && woken < most;) {
        const struct waiter *waiter = *place;
        uint32_t index = 0;
        while (index < waiter->word_count && waiter->words[index].address != address)
            index++;
        if (index < waiter->word_count && waiter->bitset & bitset) {
            wake(place, index);
            woken++;
        } else {
            place = &(*place)->next;
        }
    }
    return woken;
}

/* A signal has been sent to the thread `tid`, or to any if that is 0. */
static void wake_signalled(uint32_t tid)
{
    for (struct waiter **place = &waiters; *place;) {
        struct thread *thread = (*place)->thread;
        bool may_have_it = !tid || thread->track.area->tid == tid;
        if (may_have_it)
            turns_await_sleep(thread);
        if (may_have_it && thread->cpu.pending_signals)
            wake(place, -EINTR);
        else
            place = &(*place)->next;
    }
    turns_collect_returned();
}

static void wake_those_due(const struct thread *ending, uint64_t now)
{
    if (timers_fire())
        wake_signalled(0);
    for (struct waiter **place = &waiters; *place;) {
        struct waiter *waiter = *place;
        if (waiter->thread != ending && (waiter->polls || waiter->deadline <= now))
            wake(place, waiter->deadline <= now ? -ETIMEDOUT : 0);
        else
            place = &waiter->next;
    }
}

void waits_end_turn(struct thread *thread)
{
    if (!settings.repeatable || turn_was_idle)
        return;
    has_worked = true;
    wake_those_due(thread, repeatable_now(thread));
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

/* Returns the index of a word that no longer has its value, or -1. */
static long changed_word(const struct waiter *waiter)
{
    for (uint32_t i = 0; i < waiter->word_count; i++) {
        uint32_t value = 0;
        if (guest_read(&value, waiter->words[i].address, sizeof value) &&
            value != waiter->words[i].value)
            return i;
    }
    return -1;
}

/* No thread can run, so the clock may jump to the next deadline once real time has got there. */
static void look_outside(struct waiter *waiter)
{
    uint64_t real_now = repeatable_real_now();
    struct timer_due timer = timers_next();
    bool is_late = waiter->real_deadline <= real_now;
    const struct waiter *first =
        is_late || timer.real_deadline <= real_now ? first_to_time_out(waiter) : NULL;
    long changed = changed_word(waiter);
    if (first && timer.real_deadline <= real_now && timer.deadline <= first->deadline) {
        repeatable_skip_to(timer.deadline);
        wake_those_due(NULL, repeatable_last_reading());
    } else if (first == waiter && is_late && waiter->deadline < timer.deadline) {
        repeatable_skip_to(waiter->deadline);
        wake(place_of(waiter), -ETIMEDOUT);
    } else if (waiter->polls || changed >= 0) {
        wake(place_of(waiter), changed < 0 ? 0 : changed);
    } else if (first && first != waiter && first->real_deadline <= real_now) {
        /* In a crowd, it would not look for a long time. */
        KERNEL(SYS_futex, &first->thread->turn.granted, FUTEX_WAKE_PRIVATE, 1);
    }
}

void waits_catch_up(const struct thread *running)
{
    wake_signalled(0);
    for (struct waiter **place = &waiters; *place;) {
        long changed = changed_word(*place);
        if (changed >= 0)
            wake(place, changed);
        else
            place = &(*place)->next;
    }
    wake_those_due(running, repeatable_last_reading());
}

/* No thread can run, so other processes do until one can. */
static void stand_by(const struct waiter *waiter)
{
    while (!turns_holder() && rota_is_shared()) {
        const struct waiter *first = first_to_time_out(waiter);
        struct timer_due next = timers_next();
        if (first->deadline < next.deadline)
            next = (struct timer_due){first->deadline, first->real_deadline};
        turns_begin_pause(waiter->thread);
        rota_pass_idle(has_worked, next);
        has_worked = false;
        turns_end_pause();
        waits_catch_up(NULL);
    }
}

static struct timespec patience_of(const struct waiter *waiter)
{
    struct timespec usual = turns_patience(IDLE_NANOSECONDS);
    uint64_t timer = timers_next().real_deadline;
    uint64_t left = time_left(timer < waiter->real_deadline ? timer : waiter->real_deadline,
                              repeatable_real_now());
    return left && left < nanoseconds_in(usual) ? as_timespec(left) : usual;
}

long waits_wait(struct waiter *waiter)
{
    struct thread *thread = waiter->thread;
    turn_was_idle = waiter->ticket != 0;
    if (!waiter->ticket) {
        waiter->ticket = ++tickets;
        waiter->real_deadline = repeatable_real_time_of(waiter->deadline);
    }
    waiter->result = STILL_WAITING;
    struct waiter **place = place_of(waiter);
    waiter->next = *place;
    *place = waiter;
    turns_leave(thread);
    turn_was_idle = false;
    stand_by(waiter);
    /* A short wait may be over already. */
    if (!turns_holder() && waiter->result == STILL_WAITING && !waiter->polls)
        look_outside(waiter);
    while (waiter->result == STILL_WAITING) {
        struct timespec patience = patience_of(waiter);
        const uint64_t arguments[6] = {(uint64_t)&thread->turn.granted, FUTEX_WAIT_PRIVATE, 0,
                                       (uint64_t)&patience};
        turns_begin_sleep(thread);
        arch_guarded_syscall(SYS_futex, arguments);
        turns_end_sleep();
        turns_skip_dead(thread);
        turns_watch_holder();
        if (waiter->result != STILL_WAITING)
            break;
        waiter->was_signalled_from_outside = thread->cpu.pending_signals && !rota_is_away();
        if (thread->cpu.pending_signals)
            wake(place_of(waiter), -EINTR);
        else if (rota_is_shared())
            stand_by(waiter);
        else if (!turns_holder())
            look_outside(waiter);
    }
    turns_take(thread);
    /* A process that was kept waiting finds the wake and a later signal together. */
    long changed = waiter->result == -EINTR ? changed_word(waiter) : -1;
    return changed >= 0 ? changed : waiter->result;
}

long waits_interrupted(const struct thread *thread)
{
    int number = thread->signals.pending[0].info.si_signo;
    bool restarts =
        !signals_has_handler(thread, number) || thread->signals.actions[number].flags & SA_RESTART;
    return restarts ? SYSCALL_NOT_MADE : -EINTR;
}

long waits_sleep(struct call *call)
{
    bool has_clock = call->number == SYS_clock_nanosleep;
    const uint64_t *a = call->arguments + (has_clock ? 2 : 0);
    enum time_base base = has_clock && call->arguments[1] & TIMER_ABSTIME
                              ? repeatable_base_of((clockid_t)call->arguments[0])
                              : TIME_FROM_NOW;
    struct waiter waiter = {.thread = call->thread};
    long result =
        a[0] ? repeatable_read_deadline(call->thread, a[0], base, &waiter.deadline) : -EFAULT;
    if (result || waits_wait(&waiter) != -EINTR)
        return result;
    /* Such a signal comes in real time, so that much has passed. */
    if (waiter.was_signalled_from_outside && waiter.deadline != NEVER)
        repeatable_skip_to(
            time_left(waiter.deadline, time_left(waiter.real_deadline, repeatable_real_now())));
    struct timespec rest = as_timespec(time_left(waiter.deadline, repeatable_last_reading()));
    return guest_reply(base == TIME_FROM_NOW ? a[1] : 0, &rest, sizeof rest, -EINTR);
}

long waits_pause(struct call *call)
{
    if (call->thread->cpu.pending_signals)
        return SYSCALL_NOT_MADE;
    return waits_wait(&(struct waiter){.thread = call->thread, .deadline = NEVER});
}

long waits_yield(struct call *call)
{
    call->thread->turn.must_yield = true;
    return 0;
}

long waits_send_signal(struct call *call)
{
    const uint64_t *a = call->arguments;
    /* With the lock held, so that no thread can act on the signal before this one has looked. */
    long result = arch_guarded_syscall(call->number, a);
    bool names_thread = call->number == SYS_tgkill || call->number == SYS_rt_tgsigqueueinfo;
    if (!result && (int)a[1 + names_thread] == SIGKILL)
        rota_remove_killed();
    if (!result)
        wake_signalled((uint32_t)(names_thread ? a[1] : call->number == SYS_tkill ? a[0] : 0));
    return result;
}
