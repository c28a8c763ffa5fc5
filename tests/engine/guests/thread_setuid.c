/* glibc changes ids in every thread through a signal that it reserves. */
#include "guest.h"

static int ends[2];

static void *reader(void *unused)
{
    char byte;
    return (void *)read(ends[0], &byte, 1);
}

int main(void)
{
    CHECK_EQUAL(pipe(ends), 0);
    pthread_t thread = start_thread(reader, NULL);
    for (int i = 0; i < 20; i++)
        CHECK_EQUAL(setuid(getuid()), 0);
    CHECK_EQUAL(write(ends[1], "x", 1), 1);
    CHECK_EQUAL(join_thread(thread), 1);
}
