/* A vfork child goes on when another thread of its parent exits, execs or is killed. */
#include "guest.h"

static int started[2], finished[2];

static void *make_calls(void *unused)
{
    while (getppid())
        munmap(map_pages(64, READ_WRITE), 64 * PAGE);
    return NULL;
}

static void *spawn(void *unused)
{
    if (vfork())
        return NULL;
    CHECK_EQUAL(write(started[1], "", 1), 1);
    usleep(50000);
    _exit(write(finished[1], "", 1));
}

int main(int argc, char **argv)
{
    char byte;
    if (argc > 1)
        return read(atoi(argv[1]), &byte, 1) != 1;
    for (int way = 0; way < 3; way++) {
        CHECK(pipe(started) == 0 && pipe(finished) == 0);
        pid_t parent = fork();
        if (!parent) {
            start_thread(make_calls, NULL);
            start_thread(spawn, NULL);
            CHECK_EQUAL(read(started[0], &byte, 1), 1);
            char descriptor[16];
            snprintf(descriptor, sizeof descriptor, "%d", finished[0]);
            if (way == 0)
                execl(argv[0], argv[0], descriptor, NULL);
            _exit(way == 1 ? 0 : raise(SIGKILL));
        }
        CHECK_EQUAL(wait_for(parent), way == 2 ? -SIGKILL : 0);
        CHECK(way == 0 || read(finished[0], &byte, 1) == 1);
    }
}
