/* Waiting, in a repeatable run. The engine keeps the waiting threads in a list of its own, wakes
 * them in the order in which they came, and times them by the virtual clock. Only when no thread
 * can run does real time pass: they then look for changes made from outside. */
#ifndef FINEGRIND_ENGINE_LINUX_WAITS_H
#define FINEGRIND_ENGINE_LINUX_WAITS_H

#include "engine/linux/syscalls.h"

/* As the kernel's struct futex_waitv. */
struct futex_word {
    uint64_t value, address;
    uint32_t flags, reserved;
};

struct waiter {
    struct thread *thread;
    const struct futex_word *words;
    uint32_t word_count, bitset;
    uint64_t deadline;
    bool polls; /* to be woken whenever another thread has done something */

    /* The rest starts as zeros. */
    uint64_t ticket, real_deadline;
    long result;
    bool was_signalled_from_outside;
    struct waiter *next;
};

/* Returns, with the turn, the index of the word that woke it or else 0, -ETIMEDOUT, or -EINTR. A
 * poller that has found nothing passes the same waiter again. */
long waits_wait(struct waiter *waiter);

/* The result for a wait that a signal has ended, where SA_RESTART applies. */
long waits_interrupted(const struct thread *thread);

/* Wakes waiters on a futex, and returns how many. */
long waits_wake(uint64_t address, uint32_t most, uint32_t bitset);

/* A turn ends: fires timers, and wakes those whose time has come or who poll. */
void waits_end_turn(struct thread *thread);

/* Other processes have had their turns: wakes those whom they may have given something. */
void waits_catch_up(const struct thread *running);

/* In a forked child. */
void waits_drop_others(void);

syscall_handler waits_sleep, waits_pause, waits_yield;

/* kill and its kin. A signal ends another thread's wait at once, not when that thread gets to run.
 */
syscall_handler waits_send_signal;

#endif
