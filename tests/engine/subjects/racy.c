/* Its work depends on the schedule, addresses, clocks and every source of random bytes. */
#include "subject.h"

#include <sys/auxv.h>
#include <sys/random.h>

SPENDER(work);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint64_t state;

static void absorb(uint64_t value)
{
    pthread_mutex_lock(&mutex);
    state = (state ^ value) * 0x9e3779b97f4a7c15 + 1;
    work((long)(state >> 56) + 1);
    pthread_mutex_unlock(&mutex);
}

static void *worker(void *number)
{
    for (int i = 0; i < 3000; i++) {
        struct timespec now;
        clock_gettime(i % 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now);
        absorb((uint64_t)number + (uint64_t)now.tv_sec + (uint64_t)now.tv_nsec);
    }
    absorb((uint64_t)malloc(100) + (uint64_t)&number);
    return NULL;
}

int main(void)
{
    uint64_t bytes;
    struct timeval now;
    CHECK_EQUAL(getrandom(&bytes, 8, 0), 8);
    absorb(bytes);
    CHECK_EQUAL(read(open("/dev/urandom", O_RDONLY), &bytes, 8), 8);
    absorb(bytes);
    memcpy(&bytes, (void *)getauxval(AT_RANDOM), 8);
    absorb(bytes);
    gettimeofday(&now, NULL);
    absorb(read_ticks() + (uint64_t)now.tv_usec + (uint64_t)time(NULL) + (uint64_t)clock());
    absorb((uint64_t)&bytes + (uint64_t)main + (uint64_t)malloc(1) + (uint64_t)map_pages(1, 0));

    pthread_t threads[4];
    for (long i = 0; i < 4; i++)
        threads[i] = start_thread(worker, (void *)i);
    for (int i = 0; i < 4; i++)
        join_thread(threads[i]);
    printf("%lx\n", state);
}
