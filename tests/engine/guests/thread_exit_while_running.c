/* One thread ends the process while others spin, sleep and start more threads. */
#include "guest.h"

static void *spin(void *forever)
{
    for (;;)
        continue;
    return forever;
}

static void *nothing(void *unused)
{
    return NULL;
}

static void *breed(void *forever)
{
    for (;;)
        join_thread(start_thread(nothing, NULL));
    return forever;
}

static void *finish(void *unused)
{
    usleep(20000);
    exit(0);
}

int main(void)
{
    start_thread(spin, NULL);
    start_thread(breed, NULL);
    start_thread(finish, NULL);
    pause();
    return 1;
}
