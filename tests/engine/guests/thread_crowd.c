/* Hundreds of threads live at once. */
#include "guest.h"

enum {
    THREADS = 600
};
static pthread_barrier_t barrier;

static void *meet(void *unused)
{
    return (void *)(long)(pthread_barrier_wait(&barrier) != 0);
}

int main(void)
{
    static pthread_t threads[THREADS];
    long chosen = 0;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(meet, NULL);
    for (int i = 0; i < THREADS; i++)
        chosen += (long)join_thread(threads[i]);
    CHECK_EQUAL(chosen, 1);
}
