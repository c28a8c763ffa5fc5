#include "engine/turns.h"

#include "base/kernel.h"
#include "engine/linux/waits.h"
#include "engine/thread.h"

#include <errno.h>
#include <linux/futex.h>
#include <time.h>

enum {
    TURN_INSTRUCTIONS = 1000000,
    PATIENCE_NANOSECONDS = 10000000,
    /* A repeatable run waits this many times as long for a system call. */
    SYSCALL_PATIENCE = 10,
    SLEEPERS_AT_FULL_RATE = 16,
};

static struct thread *holder, *first, *last;
static unsigned sleepers;

struct thread *turns_holder(void)
{
    return holder;
}

static void unqueue(struct thread *thread)
{
    struct thread *before = NULL;
    for (struct thread *other = first; other != thread; other = other->turn.next)
        before = other;
    *(before ? &before->turn.next : &first) = thread->turn.next;
    last = last == thread ? before : last;
    thread->turn.queued = false;
}

static void pass_on(void)
{
    holder = first;
    if (!holder)
        return;
    unqueue(holder);
    holder->turn.must_yield = false;
    holder->turn.began_at = holder->track.instructions_run;
    holder->turn.granted = 1;
    if (holder != cpu_current_thread())
        KERNEL(SYS_futex, &holder->turn.granted, FUTEX_WAKE_PRIVATE, 1);
}

void turns_join(struct thread *thread)
{
    if (!settings.serial || thread->turn.queued || thread->turn.is_suspended || thread == holder)
        return;
    thread->turn.queued = true;
    thread->turn.next = NULL;
    *(last ? &last->turn.next : &first) = thread;
    last = thread;
    if (!holder)
        pass_on();
}

void turns_leave(struct thread *thread)
{
    if (thread->turn.queued)
        unqueue(thread);
    if (thread != holder)
        return;
    waits_end_turn(thread);
    pass_on();
}

void turns_suspend(struct thread *thread)
{
    turns_leave(thread);
    thread->turn.is_suspended = true;
}

static void ask(struct thread *thread)
{
    thread->turn.is_suspended = false;
    turns_join(thread);
}

bool turns_is_due(const struct thread *thread)
{
    return settings.repeatable && (all_threads->next) &&
           thread->track.instructions_run - thread->turn.began_at >= TURN_INSTRUCTIONS;
}

/* The first in the queue has waited in vain. `watch` follows the holder's system call. */
static void hurry_holder(uint64_t *watched_syscall, unsigned *times)
{
    if (holder->turn.syscall) {
        *times = *watched_syscall == holder->turn.syscall ? *times + 1 : 0;
        *watched_syscall = holder->turn.syscall;
        if (*times >= SYSCALL_PATIENCE)
            pass_on();
    } else if (!settings.repeatable || !session->instrumenting) {
        holder->turn.must_yield = true;
        session_stop_threads();
    }
}

void turns_skip_dead(const struct thread *thread)
{
    if (thread_is_foreign(thread) && session_is_orphan())
        while (holder && !thread_is_foreign(holder))
            pass_on();
}

void turns_begin_sleep(struct thread *thread)
{
    thread->turn.granted = 0;
    sleepers++;
    session_unlock();
}

void turns_end_sleep(void)
{
    session_lock();
    sleepers--;
}

struct timespec turns_patience(uint64_t nanoseconds)
{
    if (sleepers > SLEEPERS_AT_FULL_RATE)
        nanoseconds = nanoseconds * sleepers / SLEEPERS_AT_FULL_RATE;
    return (struct timespec){(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
}

void turns_take(struct thread *thread)
{
    if (thread == holder && (thread->turn.must_yield || turns_is_due(thread)))
        turns_leave(thread);
    ask(thread);
    uint64_t watched_syscall = 0;
    unsigned times = 0;
    while (settings.serial && thread != holder) {
        struct timespec patience = {.tv_nsec = PATIENCE_NANOSECONDS};
        if (thread != first)
            patience = turns_patience(PATIENCE_NANOSECONDS);
        turns_begin_sleep(thread);
        long result = KERNEL(SYS_futex, &thread->turn.granted, FUTEX_WAIT_PRIVATE, 0, &patience);
        turns_end_sleep();
        ask(thread);
        turns_skip_dead(thread);
        if (result == -ETIMEDOUT && thread == first)
            hurry_holder(&watched_syscall, &times);
    }
}

void turns_drop_others(struct thread *thread)
{
    first = last = NULL;
    sleepers = 0;
    holder = settings.serial ? thread : NULL;
    thread->turn.queued = false;
}
