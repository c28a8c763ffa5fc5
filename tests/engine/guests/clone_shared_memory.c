/* A child process that shares memory but is no thread runs beside its parent and ends alone. */
#include "guest.h"

static _Atomic int stage;

static int child(void *unused)
{
    while (stage != 1)
        sched_yield();
    stage = 2;
    _exit(3);
}

int main(void)
{
    pid_t id = clone(child, map_pages(16, READ_WRITE) + 16 * PAGE, CLONE_VM | SIGCHLD, NULL);
    CHECK(id > 0);
    stage = 1;
    CHECK_EQUAL(wait_for(id), 3);
    CHECK_EQUAL(stage, 2);
}
