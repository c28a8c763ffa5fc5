/* Threads and changing code work when no further signal can be queued. */
#include "guest.h"

static volatile bool spinning;

static void *spin(void *unused)
{
    for (spinning = true; spinning;)
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK_EQUAL(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}), 0);
    pthread_t thread = start_thread(spin, NULL);
    while (!spinning)
        sched_yield();
    char *code = map_pages(1, READ_WRITE_EXECUTE);
    for (int value = 0; value < 5; value++) {
        write_function(code, value);
        CHECK_EQUAL(call_code(code), value);
    }
    spinning = false;
    join_thread(thread);
    return argc > 1 ? 0 : execl(argv[0], argv[0], "again", NULL);
}
