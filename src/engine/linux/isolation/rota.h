/* The processes of an isolated run take turns, as the threads of each do (engine/turns.h), and hand
 * one virtual clock round. So what one reads from a pipe, when it gets a signal, and which child it
 * reaps first depend only on instructions.
 *
 * The process whose turn it is, the *runner*, passes it on when none of its threads can run, when
 * one yields, and after a fixed time. The others' threads stand still meanwhile. Waits are tried
 * again at each turn (linux/polls.h), so a runner has no cause to sleep in the kernel. If one does,
 * or is stopped, another process may be needed to wake it: the rota then ends, with a warning, and
 * all run side by side.
 *
 * Only the runner changes the rota, but for that ending and the removal of a runner that was
 * killed. Outside an isolated run, and in a process that is no member, all of this does nothing. */
#ifndef FINEGRIND_ENGINE_LINUX_ISOLATION_ROTA_H
#define FINEGRIND_ENGINE_LINUX_ISOLATION_ROTA_H

#include "engine/linux/timers.h"

/* Makes or keeps a place for a process that has just been forked, or is about to make an exec. */
void rota_admit(uint32_t pid);

/* Takes that back, from a vfork child whose exec has failed. */
void rota_dismiss(uint32_t pid);

/* In a new program or a forked child: returns with the turn. Releases the lock while it waits, as
 * rota_pass and rota_pass_idle do. */
void rota_join(void);

/* For the parent of a vfork child that has let go of it: returns when the kernel has finished the
 * exit of one that `ends`, or the exec of one that was admitted. */
void rota_await_child(uint32_t pid, bool ends);

/* After sending SIGKILL, which waits for no turn: returns when the members that got it are gone. */
void rota_remove_killed(void);

/* Gives up the place. The next runner waits for a process that `ends` to be gone. */
void rota_leave(bool ends);

/* Whether this process is one of several members. */
bool rota_is_shared(void);

/* Whether it is waiting for its turn. */
bool rota_is_away(void);

/* Whether its time is up. */
bool rota_is_due(void);

/* Lets each of the others have a turn. */
void rota_pass(void);

/* The same for a process in which no thread can run until `next`. If no member has worked for a
 * whole round, the one that is due first waits for real, and moves the clock there. */
void rota_pass_idle(bool has_worked, struct timer_due next);

/* The runner now depends on this thread's system call, or with 0 no longer does. */
void rota_note_call(uint32_t tid);

#endif
