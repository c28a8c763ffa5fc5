/* A thread other than the first may exec; it takes over the process id. */
#include "guest.h"

static void *replace(void *program)
{
    execl(program, program, "again", NULL);
    _exit(1);
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        start_thread(replace, argv[0]);
        for (;;)
            continue;
    }
    CHECK_EQUAL(gettid(), getpid());
}
