/* The monotonic clock, in nanoseconds. perf stamps its records by it too. */
#ifndef FINEGRIND_BASE_CLOCK_H
#define FINEGRIND_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

static inline uint64_t clock_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return clock_nanoseconds(now);
}

/* For a file's timestamp. One from before the machine started gives 0. */
static inline uint64_t clock_from_calendar(struct timespec then)
{
    struct timespec calendar;
    clock_gettime(CLOCK_REALTIME, &calendar);
    uint64_t start = clock_nanoseconds(calendar) - clock_now();
    return clock_nanoseconds(then) > start ? clock_nanoseconds(then) - start : 0;
}

/* For a wait on CLOCK_MONOTONIC. */
static inline struct timespec clock_deadline(uint64_t from_now)
{
    uint64_t then = clock_now() + from_now;
    return (struct timespec){(time_t)(then / SECOND), (long)(then % SECOND)};
}

#endif
