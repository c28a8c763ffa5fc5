/* Each function's figures are in test_heap.py. */
#include "known.h"

#include <malloc.h>
#include <stdlib.h>

#define ONCE(name, call)                                                                           \
    static APART void name(void)                                                                   \
    {                                                                                              \
        void *block = call;                                                                        \
        KEEP(block);                                                                               \
        free(block);                                                                               \
    }

ONCE(by_calloc, calloc(10, 300))
ONCE(by_memalign, memalign(64, 200))
ONCE(by_aligned_alloc, aligned_alloc(128, 256))
ONCE(by_valloc, valloc(700))
ONCE(by_reallocarray, reallocarray(NULL, 7, 11))

static APART void by_posix_memalign(void)
{
    void *block = NULL;
    if (posix_memalign(&block, 256, 900) == 0)
        free(block);
}

static APART void churn(void)
{
    for (int i = 0; i < 1000; i++) {
        void *block = malloc(24);
        KEEP(block);
        free(block);
    }
}

/* A tail call, when it is optimised. */
static APART void *big(void)
{
    return malloc(64 << 20);
}

static APART void *grow(void)
{
    void *block = NULL;
    for (size_t bytes = 16; bytes <= 8192; bytes *= 2) {
        block = realloc(block, bytes);
        KEEP(block);
    }
    return block;
}

static APART void leak(size_t bytes)
{
    KEEP(malloc(bytes));
}

static APART void early(void)
{
    leak(100);
    KEEP(0);
}

static APART void late(void)
{
    leak(5000);
    KEEP(0);
}

int main(void)
{
    early();
    void *grown = grow();
    void *large = big();
    KEEP(large);
    free(large);
    churn();
    by_calloc();
    by_memalign();
    by_aligned_alloc();
    by_valloc();
    by_reallocarray();
    by_posix_memalign();
    late();
    free(grown);
    return 0;
}
