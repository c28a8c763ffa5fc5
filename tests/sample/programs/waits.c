/* Sleeps 0.2 s in nap(), waits 0.4 s in await_event(), then computes for 0.2 s by the wall clock.
 * With "alternate" it goes back and forth between work and epoll_wait instead. Fails if any wait is
 * interrupted. */
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void nap(void)
{
    if (nanosleep(&(struct timespec){0, 200000000}, NULL) != 0)
        exit(1);
}

static void await_event(int poller, int milliseconds)
{
    /* Left as it is, this holds the return addresses of earlier calls. */
    struct epoll_event events[64];
    if (epoll_wait(poller, events, 64, milliseconds) != 0)
        exit(2);
}

static void compute(double seconds)
{
    for (double start = now(); now() - start < seconds;)
        for (volatile int i = 0; i < 2000; i++)
            continue;
}

int main(int argc, char **argv)
{
    int poller = epoll_create1(0);
    if (argc > 1 && strcmp(argv[1], "alternate") == 0) {
        for (int i = 0; i < 200; i++) {
            compute(0.0005 + 0.00001 * i);
            await_event(poller, 1);
        }
        return 0;
    }
    nap();
    await_event(poller, 400);
    compute(0.2);
    return 0;
}
