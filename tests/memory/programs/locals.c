/* Six threads count in their own variables. The last has a stack that is then used for data. */
#include "known.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
    STACK_BYTES = 1 << 20
};

struct tally {
    long hits, misses;
};

static _Thread_local volatile char seed = 3;
static _Thread_local volatile struct tally tally;
static _Thread_local _Alignas(256) volatile int table[1000];

APART static void *count(void *unused)
{
    for (int i = 0; i < 1000; i++)
        table[i] = i % 10 ? i : seed;
    for (int i = 0; i < 30; i++)
        tally.hits++;
    for (int i = 0; i < 7; i++)
        tally.misses++;
    return unused;
}

APART static void reuse(volatile char *memory)
{
    for (int i = 0; i < STACK_BYTES; i += 64)
        memory[i] = 1;
}

int main(void)
{
    pthread_t threads[4];
    count(NULL);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, count, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);

    char *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_BYTES);
    pthread_create(threads, &attributes, count, NULL);
    pthread_join(threads[0], NULL);
    reuse(stack);
}
