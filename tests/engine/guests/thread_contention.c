/* Atomics, a mutex and thread-local storage under contention. */
#include "guest.h"

enum {
    THREADS = 4,
    ROUNDS = 50000
};
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic long atomic_total;
static long locked_total;
static __thread volatile long own_total;

static void *worker(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        atomic_total++;
        own_total++;
        pthread_mutex_lock(&mutex);
        locked_total++;
        pthread_mutex_unlock(&mutex);
    }
    return (void *)own_total;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(worker, NULL);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQUAL(join_thread(threads[i]), ROUNDS);
    CHECK_EQUAL(atomic_total, THREADS * ROUNDS);
    CHECK_EQUAL(locked_total, THREADS * ROUNDS);
}
