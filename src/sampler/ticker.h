/* Looks at each watched thread at every tick of the clock, through /proc and without waking it.
 * That serves --wall, which counts the sleeping ones, and ptrace, which stops the running ones. */
#ifndef FINEGRIND_SAMPLER_TICKER_H
#define FINEGRIND_SAMPLER_TICKER_H

#include "sampler/samples.h"

/* `ticks` have passed since the last call. Afterwards `asleep` is up to date in each thread. */
void ticker_look(struct samples *samples, int64_t ticks);

/* Asks the scheduler to run this thread promptly at each tick, or to treat it as usual again. */
void ticker_hurry(bool hurry);

/* The nanoseconds that a thread has run, or 0 if the kernel does not tell. */
uint64_t ticker_runtime(const struct watched_thread *thread);

#endif
