/* Each thread's counters and open calls, as control_channel.h describes at CONTROL_THREADS_HINT. */
#ifndef FINEGRIND_RECORDING_RECORDER_THREAD_REPORT_H
#define FINEGRIND_RECORDING_RECORDER_THREAD_REPORT_H

#include "recording/recorder/ledger.h"

/* Takes no counts. The areas must be stopped and the prereader paused. Returns lines that fit a
 * reply, with no final newline, released with free(). */
char *thread_report(const struct ledger *ledger);

#endif
