/* Threads, signals, the heap and fork. Built once for each way of linking and each C library. */
#include "guest.h"

static __thread int own = 40;

static void handler(int number, siginfo_t *info, void *context)
{
    own++;
}

static void *worker(void *unused)
{
    raise(SIGUSR1);
    return (void *)(long)own;
}

int main(void)
{
    static volatile char zeroes[100000];
    char *text;
    CHECK_EQUAL(zeroes[0] | zeroes[99999], 0);
    on_signal(SIGUSR1, handler, 0);
    CHECK(asprintf(&text, "%ld %d", (long)join_thread(start_thread(worker, NULL)), own) > 0);
    pid_t child = fork();
    if (child == 0)
        exit(3);
    CHECK_EQUAL(wait_for(child), 3);
    CHECK(strcmp(text, "41 40") == 0);
    puts(text);
}
