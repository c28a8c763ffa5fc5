/* Each thread's counters and open calls, as control_channel.h describes at CONTROL_THREADS_HINT. */
#ifndef FINEGRIND_RECORDER_THREAD_REPORT_H
#define FINEGRIND_RECORDER_THREAD_REPORT_H

#include "recorder/pending_counts.h"

/* Takes no counts. The areas must be stopped and the prereader paused. Returns lines that fit a
 * reply, with no final newline, released with free(). */
char *thread_report(const struct pending_counts *pending);

#endif
