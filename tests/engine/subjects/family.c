/* Works before and after a fork or an exec, and prints the process ids. */
#include "subject.h"

SPENDER(before);
SPENDER(in_parent);
SPENDER(in_child);
SPENDER(after_exec);

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "replaced") == 0) {
        after_exec(400);
        return 0;
    }
    before(100);
    dprintf(1, "%d\n", getpid());
    if (strcmp(argv[1], "exec") == 0)
        execl(argv[0], argv[0], "replaced", NULL);
    if (strcmp(argv[1], "exec_twice") == 0)
        execl(argv[0], argv[0], "exec", NULL);
    if (strcmp(argv[1], "failed_exec") == 0) {
        execl("/no/such/program", "x", NULL);
        in_parent(200);
        return 0;
    }
    pid_t parent = getpid(), child = strcmp(argv[1], "vfork_exec") == 0 ? vfork() : fork();
    if (child == 0) {
        while (strcmp(argv[1], "orphan") == 0 && getppid() == parent)
            usleep(1000);
        in_child(300);
        if (strstr(argv[1], "fork_exec"))
            execl(argv[0], argv[0], "replaced", NULL);
        _exit(0);
    }
    dprintf(1, "%d\n", child);
    in_parent(200);
    return strcmp(argv[1], "orphan") == 0 ? 0 : wait_for(child);
}
