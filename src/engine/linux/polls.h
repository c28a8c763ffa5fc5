/* System calls that wait for something that only the kernel can tell, in a repeatable run. Where a
 * call can be tried without waiting, it is tried after each turn of another thread or process. */
#ifndef FINEGRIND_ENGINE_LINUX_POLLS_H
#define FINEGRIND_ENGINE_LINUX_POLLS_H

#include "engine/linux/repeatable.h"

#include <limits.h>

/* Which argument holds a call's time limit, and in what form. */
struct time_limit {
    int argument;
    enum {
        AS_TIMESPEC,
        AS_TIMEVAL,
        AS_MILLISECONDS
    } form;
    enum time_base base;
    long timed_out; /* the result that says so */
    bool can_be_tried;
};

/* Makes the call for real, with its deadline on the real clock; the virtual one follows. */
long polls_wait_in_kernel(struct call *call, struct time_limit limit);

#define POLLS_LEFT_TO_KERNEL LONG_MAX

/* Repeats `attempt`, which never waits, while it returns -EAGAIN. Returns its result, or the
 * call's if a signal or the deadline comes first, or POLLS_LEFT_TO_KERNEL if nobody else needs the
 * turn. */
long polls_try(const struct call *call, long (*attempt)(const struct call *), uint64_t deadline);

/* Whether a descriptor blocks, and is open for O_RDONLY or O_WRONLY. */
bool polls_may_wait(uint64_t descriptor, int access);

/* By SO_RCVTIMEO or SO_SNDTIMEO; NEVER if the descriptor has no such limit. */
uint64_t polls_socket_deadline(struct thread *thread, uint64_t descriptor, int option);

/* A call that reads from the descriptor in its first argument. */
syscall_handler polls_for_input;

/* splice, tee and sendfile; flock; wait4 and waitid. */
syscall_handler polls_for_transfer, polls_for_lock, polls_for_child;

/* poll, select, epoll_wait, sigsuspend and all else that may have a time limit, in any run. */
syscall_handler polls_call;

#endif
