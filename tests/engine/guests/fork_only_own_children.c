/* The program has no child or thread that it did not make, and gets no stray SIGCHLD. */
#include "guest.h"

static volatile pid_t announced;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(announced, 0);
    announced = info->si_pid;
}

int main(void)
{
    char status[4096];
    on_signal(SIGCHLD, handler, SA_RESTART);
    read_file("/proc/self/status", status, sizeof status);
    CHECK(strstr(status, "Threads:\t1\n"));
    CHECK_FAILS(waitpid(-1, NULL, WNOHANG | __WALL), ECHILD);
    pid_t child = fork();
    if (child == 0)
        _exit(waitpid(-1, NULL, WNOHANG | __WALL) == -1 ? 0 : 1);
    CHECK_EQUAL(wait_for(child), 0);
    CHECK_EQUAL(announced, child);
    CHECK_FAILS(waitpid(-1, NULL, WNOHANG | __WALL), ECHILD);
}
