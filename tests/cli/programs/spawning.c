/* A harness in the manner of CodSpeed's: each benchmark is a part, and may use threads and
 * processes. Each share of the work is a different power of ten, so a sum tells which were in it.
 */
#include "../../engine/subjects/subject.h"

#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define ADD_DESCRIPTION(text) VALGRIND_DO_CLIENT_REQUEST_STMT(0x43540007, text, 0, 0, 0, 0)

extern char **environ;
SPENDER(work);

static void *in_thread(void *unused)
{
    work(10);
    return unused;
}

static void with_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}

static void with_fork(void)
{
    if (!fork()) {
        work(100);
        _exit(0);
    }
    wait(NULL);
}

static void with_spawn(void)
{
    pid_t child;
    posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){"spawning", "shell", NULL},
                environ);
    wait(NULL);
}

static void measure(const char *name, void (*benchmark)(void))
{
    char text[64];
    CALLGRIND_ZERO_STATS;
    CALLGRIND_START_INSTRUMENTATION;
    work(1);
    benchmark();
    CALLGRIND_STOP_INSTRUMENTATION;
    snprintf(text, sizeof text, "Benchmark pid: %d", getpid());
    ADD_DESCRIPTION(text);
    CALLGRIND_DUMP_STATS_AT(name);
}

int main(int count, char **words)
{
    if (count > 1 && *words[1] == 's') {
        with_fork();
        execl("/proc/self/exe", "spawning", "last", NULL);
    }
    if (count > 1) {
        work(1000);
        return 0;
    }
    measure("thread", with_thread);
    measure("fork", with_fork);
    measure("spawn", with_spawn);
    ADD_DESCRIPTION("warm cache: two\nlines");
    ADD_DESCRIPTION("");
    ADD_DESCRIPTION(1);
}
