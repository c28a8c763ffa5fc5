/* A child stops and continues in the middle of a read, and its parent is told of each step. */
#include "guest.h"

int main(void)
{
    int ends[2], status;
    char byte;
    CHECK_EQUAL(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(read(ends[0], &byte, 1) == 1 ? 5 : 6);
    /* In a group of its own the child is not orphaned, so SIGTSTP stops it. */
    setpgid(child, child);
    usleep(20000);
    kill(child, SIGTSTP);
    CHECK_EQUAL(waitpid(child, &status, WUNTRACED), child);
    CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTSTP);
    kill(child, SIGCONT);
    CHECK_EQUAL(waitpid(child, &status, WCONTINUED), child);
    CHECK(WIFCONTINUED(status));
    CHECK_EQUAL(write(ends[1], "x", 1), 1);
    CHECK_EQUAL(wait_for(child), 5);
}
