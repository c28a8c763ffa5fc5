/* System calls that wait for something that only the kernel can tell, in a repeatable run. Where a
 * call can be tried without waiting, it is tried after each turn of another thread. */
#ifndef FINEGRIND_ENGINE_LINUX_POLLS_H
#define FINEGRIND_ENGINE_LINUX_POLLS_H

#include "engine/linux/repeatable.h"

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

/* A call that reads from the descriptor in its first argument. */
syscall_handler polls_for_input;

/* poll, select, epoll_wait, sigsuspend and all else that may have a time limit, in any run. */
syscall_handler polls_call;

#endif
