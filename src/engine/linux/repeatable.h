/* The clock and the random bytes of a repeatable run. Time passes by a nanosecond for each
 * instruction, and jumps ahead when all threads wait for it. */
#ifndef FINEGRIND_ENGINE_LINUX_REPEATABLE_H
#define FINEGRIND_ENGINE_LINUX_REPEATABLE_H

#include "engine/linux/syscalls.h"

#include <time.h>

#define NANOSECONDS_PER_SECOND 1000000000ULL

/* Nanoseconds since the start, with this thread's work so far. */
uint64_t repeatable_now(struct thread *thread);
void repeatable_skip_to(uint64_t time);

/* What a clock showed at the start. */
uint64_t repeatable_origin(clockid_t clock);

uint64_t repeatable_random(void);
bool repeatable_fill(uint64_t address, size_t bytes);

syscall_handler repeatable_clock, repeatable_usage, repeatable_cpu, repeatable_getrandom,
    repeatable_read;

#endif
