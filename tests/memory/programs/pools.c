#include "known.h"

#include <stdlib.h>
#include <valgrind/valgrind.h>

struct pool {
    char *next, *end;
};

static APART void *pool_take(struct pool *pool, size_t bytes)
{
    if (pool->next == pool->end)
        pool->end = (pool->next = malloc(4800)) + 4800;
    pool->next += bytes;
    return pool->next - bytes;
}

static APART void pool_give(struct pool *pool, void *block)
{
    KEEP(pool);
    KEEP(block);
}

static APART void *checked_calloc(size_t count, size_t bytes)
{
    return calloc(count, bytes);
}

static APART void *checked_realloc(void *block, size_t bytes)
{
    return realloc(block, bytes);
}

static APART int checked_store(void **place, size_t bytes)
{
    return (*place = malloc(bytes)) == NULL;
}

static APART struct pool *checked_pair(size_t bytes)
{
    struct pool *pair = malloc(sizeof *pair);
    pair->next = malloc(bytes);
    return pair;
}

static APART void pooled(void)
{
    static struct pool pool;
    for (int i = 0; i < 250; i++) {
        void *block = pool_take(&pool, 48);
        if (i % 5)
            pool_give(&pool, block);
    }
}

static APART void wrapped(void)
{
    free(checked_calloc(3, 5000));
}

static APART void wrapped_otherwise(void)
{
    void *block = NULL;
    KEEP(checked_store(&block, 7000));
    free(checked_realloc(block, 9000));
    KEEP(checked_pair(100000));
}

static APART void announced(void)
{
    static char room[1000];
    VALGRIND_MALLOCLIKE_BLOCK(room, 100, 0, 0);
    VALGRIND_MALLOCLIKE_BLOCK(room + 200, 200, 0, 0);
    VALGRIND_RESIZEINPLACE_BLOCK(room + 200, 200, 300, 0);
    VALGRIND_FREELIKE_BLOCK(room, 0);
}

int main(void)
{
    pooled();
    wrapped();
    wrapped_otherwise();
    announced();
    return 0;
}
