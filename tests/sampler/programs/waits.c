/* Waits in read_line(), then in await_event(), then works in compute(). Each prints its name first
 * and ends when a line comes. With "alternate" it goes back and forth between work and epoll_wait
 * instead. Fails if any wait is interrupted. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static void read_line(void)
{
    puts("read_line");
    char line_end;
    if (read(STDIN_FILENO, &line_end, 1) != 1)
        exit(1);
}

static void await_event(int poller, int milliseconds)
{
    /* Left as it is, this holds the return addresses of earlier calls. */
    struct epoll_event events[64];
    if (milliseconds < 0)
        puts("await_event");
    if (epoll_wait(poller, events, 64, milliseconds) != (milliseconds < 0))
        exit(2);
}

static void spin(void)
{
    for (volatile int i = 0; i < 20000; i++)
        continue;
}

static void compute(void)
{
    puts("compute");
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) == 0)
        spin();
}

static void compute_for(long microseconds)
{
    for (clock_t end = clock() + microseconds; clock() < end;)
        spin();
}

int main(int argc, char **argv)
{
    int poller = epoll_create1(0);
    if (argc > 1 && strcmp(argv[1], "alternate") == 0) {
        for (int i = 0; i < 200; i++) {
            compute_for(500 + 10 * i);
            await_event(poller, 1);
        }
        return 0;
    }
    /* Where Yama is in force, only this lets another process attach. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setlinebuf(stdout);
    read_line();
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){.events = EPOLLIN});
    await_event(poller, -1);
    getchar();
    compute();
    puts("done");
    return 0;
}
