#include "engine/turns.h"

#include "base/kernel.h"
#include "engine/linux/isolation/rota.h"
#include "engine/linux/repeatable.h"
#include "engine/linux/tasks.h"
#include "engine/linux/timers.h"
#include "engine/linux/waits.h"
#include "engine/thread.h"

#include <errno.h>
#include <linux/futex.h>
#include <time.h>

enum {
    TURN_INSTRUCTIONS = 1000000,
    /* Enough that a lock which spins a little before it sleeps does not pass the turn twice. */
    TURN_SPINS = 128,
    PATIENCE_NANOSECONDS = 10000000,
    /* A call that sleeps for less, as for a slow reader of the program's output, changes nothing.
     */
    SYSCALL_PATIENCE_NANOSECONDS = 100000000,
    SHORT_PATIENCE_NANOSECONDS = 200000,
    SLEEPERS_AT_FULL_RATE = 16,
};

static struct thread *holder, *first, *last;
static unsigned sleepers, outsiders;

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
    rota_note_call(holder ? 0 : cpu_current_thread()->track.area->tid);
    if (!holder)
        return;
    unqueue(holder);
    holder->turn.must_yield = false;
    holder->turn.spins = 0;
    holder->turn.is_new = true;
    holder->turn.began_at = holder->track.instructions_run;
    holder->turn.granted = 1;
    if (holder != cpu_current_thread())
        KERNEL(SYS_futex, &holder->turn.granted, FUTEX_WAKE_PRIVATE, 1);
}

void turns_note_spin(struct thread *thread)
{
    thread->turn.must_yield |= ++thread->turn.spins >= TURN_SPINS;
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

bool turns_are_metered(void)
{
    return settings.repeatable && (all_tracks->next || timers_are_set || rota_is_shared());
}

static bool is_due(const struct thread *thread)
{
    return turns_are_metered() &&
           thread->track.instructions_run - thread->turn.began_at >= TURN_INSTRUCTIONS;
}

bool turns_must_pass(const struct thread *thread)
{
    return thread != holder || thread->turn.must_yield || is_due(thread);
}

static bool is_asleep(const struct thread *thread)
{
    return tasks_state(0, thread->track.area->tid) != TASK_BUSY;
}

void turns_await_sleep(const struct thread *thread)
{
    while (thread != cpu_current_thread() && !is_asleep(thread))
        tasks_give_way();
}

static void set_outside(struct thread *thread, bool is_outside)
{
    outsiders += is_outside - thread->turn.is_outside;
    thread->turn.is_outside = is_outside;
}

void turns_collect_returned(void)
{
    for (struct thread *thread = thread_first(); thread && outsiders;
         thread = thread_next(thread)) {
        if (!thread->turn.is_outside)
            continue;
        turns_await_sleep(thread);
        if (thread->turn.syscall)
            continue;
        set_outside(thread, false);
        thread->turn.has_waited_for_sibling = true;
        turns_join(thread);
    }
}

bool turns_others_are_outside(const struct thread *thread)
{
    for (const struct thread *other = thread_first(); other; other = thread_next(other))
        if (other != thread && thread_is_live(other) && !other->turn.is_outside)
            return false;
    return true;
}

void turns_begin_call(struct thread *thread, bool keeps_turn)
{
    static uint64_t serial_number;
    thread->turn.syscall = ++serial_number;
    if (keeps_turn) {
        rota_note_call(thread->track.area->tid);
        return;
    }
    turns_leave(thread);
    set_outside(thread, true);
}

void turns_end_call(struct thread *thread)
{
    /* If the holder's own call has ended this one, the holder says when it rejoins. */
    if (thread->turn.is_outside && holder && holder->turn.syscall) {
        turns_begin_sleep(thread);
        KERNEL(SYS_futex, &thread->turn.granted, FUTEX_WAIT_PRIVATE, 0,
               &(struct timespec){.tv_nsec = PATIENCE_NANOSECONDS});
        turns_end_sleep();
    }
    set_outside(thread, false);
    if (thread != holder || thread->turn.is_new)
        turns_take(thread);
    else
        turns_collect_returned();
    rota_note_call(0);
}

void turns_watch_holder(void)
{
    static uint64_t watched_call, watched_since;
    uint64_t call = holder ? holder->turn.syscall : 0;
    if (!call)
        return;
    uint64_t now = repeatable_real_now();
    if (call != watched_call) {
        watched_call = call;
        watched_since = now;
    }
    uint64_t patience = holder->turn.has_waited_for_sibling ? SHORT_PATIENCE_NANOSECONDS
                                                            : SYSCALL_PATIENCE_NANOSECONDS;
    if (now - watched_since >= patience && is_asleep(holder) && holder->turn.syscall) {
        set_outside(holder, true);
        turns_leave(holder);
    }
}

/* The first in the queue has waited in vain. */
static void hurry_holder(void)
{
    if (holder->turn.syscall) {
        turns_watch_holder();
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
    bool yields = thread == holder && thread->turn.must_yield;
    if (thread == holder && turns_must_pass(thread))
        turns_leave(thread);
    ask(thread);
    while (settings.serial && thread != holder) {
        bool is_hasty = holder->turn.has_waited_for_sibling && holder->turn.syscall;
        struct timespec patience = {.tv_nsec = is_hasty ? SHORT_PATIENCE_NANOSECONDS
                                                        : PATIENCE_NANOSECONDS};
        if (thread != first)
            patience = turns_patience(PATIENCE_NANOSECONDS);
        turns_begin_sleep(thread);
        long result = KERNEL(SYS_futex, &thread->turn.granted, FUTEX_WAIT_PRIVATE, 0, &patience);
        turns_end_sleep();
        ask(thread);
        turns_skip_dead(thread);
        if (result == -ETIMEDOUT && thread == first)
            hurry_holder();
    }
    if (rota_is_shared() && !session->instrumenting)
        rota_leave(false); /* no count would end its turn */
    if (rota_is_shared() && thread->turn.is_new && (yields || rota_is_due())) {
        rota_pass();
        waits_catch_up(thread);
    }
    if (thread->turn.is_new)
        turns_collect_returned();
    thread->turn.is_new = false;
}

void turns_begin_pause(struct thread *thread)
{
    holder = thread;
}

void turns_end_pause(void)
{
    pass_on();
}

void turns_drop_others(struct thread *thread)
{
    first = last = NULL;
    sleepers = outsiders = 0;
    holder = settings.serial ? thread : NULL;
    thread->turn.queued = false;
}
