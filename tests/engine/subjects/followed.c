/* Logs enough to be given a follower, with the same accesses in every run. Then does what its
 * argument says, prints "ready", and waits for its input to end. */
#include "subject.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Alignas(64) volatile char table[1 << 20];

/* Misses a small D1 in each of its 16384 reads. */
__attribute__((noipa)) void sweep(void)
{
    for (unsigned i = 0; i < sizeof table; i += 64)
        (void)table[i];
}

static void work(void)
{
    for (int round = 0; round < 1500; round++) {
        sweep();
        getppid();
    }
}

int main(int argc, char **argv)
{
    const char *action = argc > 1 ? argv[1] : "";
    if (strcmp(action, "child") == 0) {
        work();
        return 0;
    }
    if (strcmp(action, "reap") == 0) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        pid_t child = fork();
        if (!child && strcmp(argv[2], "exec") == 0)
            execl(argv[0], argv[0], "child", NULL);
        work();
        if (!child)
            return 0;
        waitpid(child, NULL, 0);
    }
    work();
    if (strcmp(action, "fork") == 0) {
        pid_t child = fork();
        work();
        if (!child)
            return 0;
        waitpid(child, NULL, 0);
    }
    if (strcmp(action, "restrict") == 0 && setuid(getuid()) == 0)
        work();
    if (strcmp(action, "die") == 0)
        kill(getpid(), SIGKILL);
    if (waitpid(-1, NULL, __WALL | WNOHANG) != -1)
        return 1;
    puts("ready");
    fflush(stdout);
    getchar();
    work();
}
