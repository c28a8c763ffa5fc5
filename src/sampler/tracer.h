/* Sampling through ptrace, for where perf events are denied. Only running threads are stopped, for
 * some tens of microseconds each. Nothing is ever detached, because that would need a stop of the
 * sleeping threads too: the kernel lets go when this process ends, however it ends. */
#ifndef FINEGRIND_SAMPLER_TRACER_H
#define FINEGRIND_SAMPLER_TRACER_H

#include "sampler/samples.h"

/* Seizes the targets' threads. On failure it sets errno, and names the process. */
bool tracer_attach(struct samples *samples, pid_t *refused);

/* Makes the time that threads have run so far count for nothing. */
void tracer_restart_clocks(struct samples *samples);

/* After ticker_look: asks each running thread to stop. */
void tracer_interrupt(struct samples *samples);

/* Takes what waitpid said of a thread: samples it if it was asked to stop, and lets it go on. */
void tracer_handle(struct samples *samples, pid_t id, int wait_status);

bool tracer_awaits_stops(const struct samples *samples);

#endif
