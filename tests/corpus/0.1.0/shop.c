/* Recursion through inlined functions, shared callees and a second thread. */
#include <pthread.h>
#include <stdlib.h>

#define REAL __attribute__((noinline, noipa))
#define INLINED static inline __attribute__((always_inline))

static volatile unsigned long sink, table[1 << 14];

INLINED void add(long rounds)
{
    for (long i = 0; i < rounds; i++)
        sink += i;
}

INLINED void scatter(long rounds)
{
    for (long i = 0; i < rounds; i++)
        table[i * 67 % (1 << 14)] ^= i;
}

REAL void price(int depth, long adds, long scatters);

INLINED void discount(int depth, long adds, long scatters)
{
    add(adds);
    if (depth)
        price(depth - 1, 0, scatters);
    sink++;
}

REAL void price(int depth, long adds, long scatters)
{
    if (depth || adds)
        discount(depth, adds, scatters);
    else
        scatter(scatters);
    sink++;
}

REAL void descend(int depth, long rounds)
{
    if (depth)
        descend(depth - 1, rounds);
    else
        price(0, rounds, 0);
    sink++;
}

REAL void *shop(void *scale)
{
    for (int i = 0; i < 4; i++) {
        price(2, 0, 1000 * (long)scale);
        price(0, 1000 * (long)scale, 0);
    }
    descend(5, 2000 * (long)scale);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, shop, (void *)1);
    pthread_join(thread, NULL);
    return shop((void *)(argc > 1 ? atol(argv[1]) : 3)) != NULL;
}
