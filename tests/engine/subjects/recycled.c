/* Rewrites code until the code cache has filled and been emptied, while another thread runs, one
 * sleeps, and calls are open in all three. */
#include "subject.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    REWRITES = 150000,
    STORES = 46
};

SPENDER(spend);

static atomic_bool finished;
static int ends[2];

static void *keep_busy(void *calls)
{
    for (; !finished; ++*(long *)calls) {
        spend(1000);
        usleep(100);
    }
    return NULL;
}

static void *sleep_through(void *unused)
{
    char byte;
    CHECK_EQUAL(read(ends[0], &byte, 1), 1);
    spend(1000);
    return unused;
}

__attribute__((noinline)) static void rewrite_often(char *code)
{
    /* Each store makes the translation check its code again, which takes room. */
    static const char store[] = {0x50, 0x58}; /* push rax; pop rax */
    for (int i = 0; i < STORES; i++)
        code[i] = store[i >= STORES / 2];
    for (int i = 0; i < REWRITES; i++) {
        write_function(code + STORES, i);
        CHECK_EQUAL(call_code(code), i);
    }
}

int main(void)
{
    long calls = 0;
    pthread_t busy, sleeper;
    CHECK_EQUAL(pipe(ends), 0);
    pthread_create(&busy, NULL, keep_busy, &calls);
    pthread_create(&sleeper, NULL, sleep_through, NULL);
    rewrite_often(map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC));
    finished = true;
    CHECK_EQUAL(write(ends[1], "", 1), 1);
    pthread_join(busy, NULL);
    pthread_join(sleeper, NULL);
    printf("%ld\n", calls + 1);
}
