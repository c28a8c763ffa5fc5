/* callgrind_control's -s, -e and -b: tables made from the reply to CONTROL_THREADS_HINT. */
#ifndef FINEGRIND_CLI_COMPAT_THREAD_STATUS_H
#define FINEGRIND_CLI_COMPAT_THREAD_STATUS_H

#include <stdbool.h>
#include <stdio.h>

struct thread_view {
    bool statistics, counters, backtrace;
    const char *events; /* those to show, with commas between; NULL for all */
};

/* Takes `reply` apart in place. */
void thread_status_print(FILE *out, char *reply, const struct thread_view *view);

#endif
