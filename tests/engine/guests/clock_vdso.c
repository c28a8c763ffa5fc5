/* Clocks answer, and agree with the syscall whether or not they go through the vDSO. */
#include "guest.h"

static long nanoseconds(struct timespec time)
{
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(void)
{
    uint64_t cycles = read_ticks();
    for (int i = 0; i < 1000; i++) {
        struct timespec before, during, after;
        clock_gettime(CLOCK_MONOTONIC, &before);
        syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &during);
        clock_gettime(CLOCK_MONOTONIC, &after);
        CHECK(nanoseconds(before) <= nanoseconds(during) &&
              nanoseconds(during) <= nanoseconds(after));
    }
    struct timeval now;
    gettimeofday(&now, NULL);
    CHECK(labs(time(NULL) - now.tv_sec) < 20);
    CHECK(read_ticks() > cycles);
}
