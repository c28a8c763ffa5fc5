/* Where Ir is the only event, a thread just notes each block that it enters, and the notes are
 * followed in batches. While a processor is spare, a thread of the plugin's does that.
 *
 * The track lags behind the program meanwhile, so whatever else concerns it starts with
 * trace_catch_up. None of these functions may be called with the session's lock. */
#ifndef FINEGRIND_QEMU_TRACE_H
#define FINEGRIND_QEMU_TRACE_H

#include "qemu/api.h"
#include "qemu/thread.h"

/* Before each block, whose `struct code` is the data. */
qemu_on_execution trace_enter;

void trace_catch_up(struct thread *thread);

/* For the end of the process: catches up with every thread, and lets none go further. */
void trace_finish_all(void);

/* In the child of a fork, which has no thread but this one. */
void trace_restart(struct thread *thread);

#endif
