/* Threads that wait in the way that the argument names, while another works until they are done. It
 * prints how far that one got at each step, which only a fixed schedule repeats. */
#include "subject.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

static volatile long progress, done;
static int ends[2];
static char block[1 << 20];

static void step(void)
{
    static long hash;
    hash = hash * 31 + progress;
    if (done)
        printf("%ld\n", hash);
}

static void note_signal(int number)
{
    step();
}

static void *work(void *unused)
{
    while (!done)
        progress++;
    return unused;
}

/* The kernel is busy for longer than any patience. */
static void slow_call(void)
{
    struct iovec pieces[512];
    char *buffer = malloc(4 << 20);
    for (int i = 0; i < 512; i++)
        pieces[i] = (struct iovec){buffer, 4 << 20};
    preadv(open("/dev/zero", O_RDONLY), pieces, 512, 0);
}

static void *drain(void *unused)
{
    static char piece[30000];
    while (read(ends[0], piece, sizeof piece) > 0)
        step();
    return unused;
}

static void full_pipe(void)
{
    pthread_t reader;
    pipe(ends);
    pthread_create(&reader, NULL, drain, NULL);
    write(ends[1], block, sizeof block);
    close(ends[1]);
    pthread_join(reader, NULL);
}

static void timers(void)
{
    const struct timeval period = {0, 3000};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){{0, 2500000}, {0, 2500000}}, NULL);
    for (uint64_t i = 0, ticks; i < 10; i++, step())
        read(timer, &ticks, sizeof ticks);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}

static void *sleep_in_turns(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    for (;; pause(), sigsuspend(&none), sleep(100), poll(NULL, 0, -1))
        step();
    return unused;
}

static void signals(void)
{
    pthread_t sleeper;
    pthread_create(&sleeper, NULL, sleep_in_turns, NULL);
    for (int i = 0; i < 12; i++) {
        usleep(1500);
        pthread_kill(sleeper, SIGALRM);
    }
}

int main(int count, char **words)
{
    pthread_t worker;
    signal(SIGALRM, note_signal);
    signal(SIGPROF, note_signal);
    pthread_create(&worker, NULL, work, NULL);
    while (!progress)
        continue;
    (!strcmp(words[1], "slow_call")   ? slow_call
     : !strcmp(words[1], "full_pipe") ? full_pipe
     : !strcmp(words[1], "timers")    ? timers
                                      : signals)();
    done = 1;
    step();
}
