/* Serial threads: one runs at a time, and they take turns in the order in which they asked.
 *
 * Usually a thread gives up its turn for each system call, or when one that has waited for some
 * milliseconds asks it to stop. Under --repeatable nothing depends on real time while the threads
 * deal only with each other: a turn ends after a fixed amount of work or at a wait that the engine
 * emulates (linux/waits.h), and is taken away only from a system call that blocks for long. */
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
    uint64_t began_at; /* the track's instructions_run */
    uint64_t syscall;  /* a serial number while in a system call that keeps the turn; else 0 */
};

/* Returns when the thread holds the turn, after letting others run if its own has ended. Releases
 * the lock while it waits. */
void turns_take(struct thread *thread);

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

/* The thread that holds the turn, or NULL. */
struct thread *turns_holder(void);

/* Whether a repeatable turn is over. Needs no lock. */
bool turns_is_due(const struct thread *thread);

/* In a forked child. */
void turns_drop_others(struct thread *thread);

/* For a waiting vfork child: if its parent has ended, takes the turn from that one's threads. */
void turns_skip_dead(const struct thread *thread);

#endif
