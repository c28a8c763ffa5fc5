/* Serial threads: one runs at a time, and they take turns in the order in which they asked.
 *
 * Usually a thread gives up its turn for each system call, or when one that has waited for some
 * milliseconds asks it to stop. Under --repeatable nothing depends on real time while the threads
 * deal only with each other: a turn ends after a fixed amount of work or at a wait that the engine
 * emulates (linux/waits.h), and is taken away only from a system call that sleeps in the kernel.
 * Such a thread is *outside*. Whenever the holder may have woken it, the holder lets it come back
 * or fall asleep again before going on, so that it rejoins the queue at the same point in every
 * run. */
#ifndef FINEGRIND_ENGINE_TURNS_H
#define FINEGRIND_ENGINE_TURNS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct thread;

struct turn {
    _Atomic uint32_t granted; /* a futex */
    struct thread *next;      /* in the queue */
    bool queued, must_yield, is_suspended;
    bool is_new;       /* it has been granted, and the thread has not yet gone on */
    unsigned spins;    /* in this turn */
    uint64_t began_at; /* the track's instructions_run */

    /* In a repeatable run. */
    _Atomic uint64_t syscall; /* a serial number while in the kernel for the program; else 0 */
    bool is_outside;
    bool has_waited_for_sibling; /* so the next time is not given the benefit of the doubt */
};

/* Returns when the thread holds the turn, after letting others run if its own has ended. Releases
 * the lock while it waits. */
void turns_take(struct thread *thread);

/* The thread has said that it waits in a loop, which only another thread's turn can end. */
void turns_note_spin(struct thread *thread);

/* Puts a thread that does not hold the turn in the queue, if it is not there. */
void turns_join(struct thread *thread);

/* Gives up the turn, or the place in the queue. */
void turns_leave(struct thread *thread);

/* Keeps a thread that has been stopped from outside out of the queue, until it asks again. */
void turns_suspend(struct thread *thread);

/* Around a wait on `granted`; the lock is released in between. */
void turns_begin_sleep(struct thread *thread);
void turns_end_sleep(void);

/* How long to sleep before looking again: longer in a crowd, whose looks would otherwise keep the
 * lock and the processors from the thread that has the turn. */
struct timespec turns_patience(uint64_t nanoseconds);

/* Around a system call of a repeatable run; the lock is released in between. The second
 * returns with the turn. */
void turns_begin_call(struct thread *thread, bool keeps_turn);
void turns_end_call(struct thread *thread);

/* Keeps every thread from its turn, at a time when none holds it. */
void turns_begin_pause(struct thread *thread);
void turns_end_pause(void);

/* Whether all but this thread are outside. */
bool turns_others_are_outside(const struct thread *thread);

/* For a thread that has waited in vain: passes the turn on if its holder sleeps in a system call.
 */
void turns_watch_holder(void);

/* Returns when a thread that may just have been woken sleeps again, as it will at the lock. */
void turns_await_sleep(const struct thread *thread);

/* Queues the threads outside whose calls have ended, or are about to. */
void turns_collect_returned(void);

/* The thread that holds the turn, or NULL. */
struct thread *turns_holder(void);

/* Whether a turn now ends after an amount of work, at the next visit to the engine. */
bool turns_are_metered(void);

/* Whether turns_take has something to do. */
bool turns_must_pass(const struct thread *thread);

/* In a forked child. */
void turns_drop_others(struct thread *thread);

/* For a waiting vfork child: if its parent has ended, takes the turn from that one's threads. */
void turns_skip_dead(const struct thread *thread);

#endif
