/* Timers on the virtual clock of a repeatable run: alarm, setitimer, timer_settime and timerfd.
 *
 * The kernel's timer stays unset until the virtual clock reaches its deadline, and is then set to
 * expire at once, so signals and descriptors behave as the kernel makes them. While every thread
 * is in the kernel nobody can move that clock, so the timers are *lent* to the real one. */
#ifndef FINEGRIND_ENGINE_LINUX_TIMERS_H
#define FINEGRIND_ENGINE_LINUX_TIMERS_H

#include "engine/linux/syscalls.h"

/* May be read without the lock. */
extern bool timers_are_set;

struct timer_due {
    uint64_t deadline, real_deadline; /* NEVER if there is none */
};

/* The first timer that waiting brings nearer. */
struct timer_due timers_next(void);

/* Fires those whose time had come at the clock's last reading. Returns whether there were any. */
bool timers_fire(void);

void timers_lend(void);
void timers_take_back(void);

/* Leaves all to the real clock for good, as the program ends or makes an exec. */
void timers_give_up(void);

/* In a forked child. */
void timers_forget(void);

syscall_handler timers_alarm, timers_interval_call, timers_create, timers_set, timers_get,
    timers_delete, timers_close;

#endif
