/* Timers fire whatever the program is doing, count what it missed, and outlast what they should. */
#include "guest.h"

#include <sys/file.h>
#include <sys/timerfd.h>

static void ignore(int number, siginfo_t *info, void *context)
{
}

static void *end_at_once(void *unused)
{
    return unused;
}

int main(int count, char **words)
{
    if (count > 1)
        return pause();

    on_signal(SIGALRM, ignore, 0);
    CHECK_EQUAL(alarm(100), 0);
    CHECK(alarm(0) > 50);

    int first = open(".", O_RDONLY), second = open(".", O_RDONLY);
    CHECK_EQUAL(flock(first, LOCK_EX), 0);
    tick_every(10000);
    CHECK_FAILS(flock(second, LOCK_EX), EINTR);
    change_mask(SIG_BLOCK, SIGALRM);
    pthread_t thread = start_thread(end_at_once, NULL);
    change_mask(SIG_UNBLOCK, SIGALRM);
    CHECK_FAILS(flock(second, LOCK_EX), EINTR);
    tick_every(0);
    join_thread(thread);

    uint64_t ticks;
    const struct timespec period = {0, 5000000};
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    CHECK_EQUAL(timerfd_settime(timer, 0, &(struct itimerspec){period, period}, NULL), 0);
    usleep(28000);
    CHECK(read(timer, &ticks, sizeof ticks) > 0 && ticks >= 5);
    int copy = dup(timer);
    close(timer);
    CHECK(read(copy, &ticks, sizeof ticks) > 0 && read(copy, &ticks, sizeof ticks) > 0);

    pid_t child = fork();
    if (!child) {
        signal(SIGALRM, SIG_DFL);
        tick_every(20000);
        execl("/proc/self/exe", words[0], "pause", NULL);
    }
    CHECK_EQUAL(wait_for(child), -SIGALRM);
}
