/* Runs WAVES of THREADS at once. Thread n of a wave calls work(100 * n) CALLS times. */
#include "subject.h"

SPENDER(work);

static pthread_barrier_t barrier;
static int calls;

static void *worker(void *number)
{
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < calls; i++)
        work(100 * (long)number);
    return NULL;
}

int main(int argc, char **argv)
{
    int waves = atoi(argv[1]), count = atoi(argv[2]);
    pthread_t threads[count];
    calls = atoi(argv[3]);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    while (waves-- > 0) {
        for (long i = 0; i < count; i++)
            threads[i] = start_thread(worker, (void *)(i + 1));
        for (int i = 0; i < count; i++)
            join_thread(threads[i]);
    }
}
