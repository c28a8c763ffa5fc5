/* A process that has left for another IPC namespace can still start threads, fork and exec. */
#include "guest.h"

static void *nothing(void *unused)
{
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return 0;
    require(unshare(CLONE_NEWUSER | CLONE_NEWIPC) == 0);
    join_thread(start_thread(nothing, NULL));
    pid_t child = fork();
    if (child)
        CHECK_EQUAL(wait_for(child), 0);
    return execl(argv[0], argv[0], "again", NULL);
}
