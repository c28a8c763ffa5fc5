/* Spends its time 1:3 in light() and heavy(), which share a leaf, so only stacks tell them apart.
 *
 *     split SECONDS [threads|fork|late-thread]
 *
 * SECONDS is CPU time, and 0 runs until standard input closes. It prints "ready", then "done". */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa))

static double seconds;
static _Thread_local volatile unsigned long sink;

/* Long beside the loop round it, so it gets the samples wherever the processor lets them land. */
static inline unsigned long scramble(unsigned long value)
{
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        value = (value ^ value >> 29) * 6364136223846793005UL;
    return value;
}

OWN_FRAME static void spin(unsigned long rounds)
{
    unsigned long value = 1;
    while (rounds--)
        value = scramble(value);
    sink = value;
}

OWN_FRAME static void light(unsigned long rounds)
{
    spin(rounds);
    sink++;
}

OWN_FRAME static void heavy(unsigned long rounds)
{
    spin(3 * rounds);
    sink++;
}

static double seconds_used(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static int goes_on(double start)
{
    if (seconds == 0)
        return poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 0) == 0;
    return seconds_used() - start < seconds;
}

/* Rounds span many samples, which then fall evenly; their length varies, so they never keep step.
 */
OWN_FRAME static void *work(void *unused)
{
    double start = seconds_used();
    for (unsigned long round = 0; goes_on(start); round++) {
        unsigned long least = seconds > 0 && seconds < 1 ? 25000 : 375000;
        unsigned long rounds = least + scramble(round) % least;
        light(rounds);
        heavy(rounds);
    }
    return unused;
}

OWN_FRAME static void *in_thread(void *unused)
{
    work(unused);
    sink++;
    return unused;
}

OWN_FRAME static void in_child(void)
{
    work(NULL);
    _exit(0);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    seconds = strtod(argv[1], NULL);
    /* Where Yama is in force, only this lets another process attach. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_t thread;
    int has_thread = strstr(mode, "thread") != NULL;
    if (strcmp(mode, "threads") == 0)
        pthread_create(&thread, NULL, in_thread, NULL);
    if (strcmp(mode, "fork") == 0 && fork() == 0)
        in_child();
    puts("ready");
    fflush(stdout);
    if (strcmp(mode, "late-thread") == 0 && getchar() != EOF)
        pthread_create(&thread, NULL, in_thread, NULL);
    work(NULL);
    if (has_thread)
        pthread_join(thread, NULL);
    wait(NULL);
    puts("done");
    return 0;
}
