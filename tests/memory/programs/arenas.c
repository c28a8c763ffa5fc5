/* Arenas whose blocks are never freed one by one. */
#define _GNU_SOURCE
#include "known.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    BYTES = 640000
};

static APART void *take(char **next, size_t bytes)
{
    *next += bytes;
    return *next - bytes;
}

static APART void fill(volatile long *words, long count)
{
    while (count--)
        words[count] = 1;
}

static APART void freed(void)
{
    char *arena = malloc(BYTES), *next = arena;
    for (int i = 0; i < BYTES / 16; i++)
        fill(take(&next, 16), 1);
    free(arena);
}

static APART void unmapped(void)
{
    char *arena = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *next = arena;
    for (int i = 0; i < 100; i++)
        fill(take(&next, 5000), 1);
    munmap(mremap(arena, BYTES, 4096, 0), 4096);
}

static APART void moved(size_t new_bytes)
{
    char *arena = malloc(1000), *next = arena + 64, *neighbour = malloc(1000);
    for (int i = 0; i < 10; i++)
        fill(take(&next, 16), 1);
    KEEP(neighbour);
    arena = realloc(arena, new_bytes);
    KEEP(arena);
    free(arena);
    free(neighbour);
}

static APART void inner(char *next)
{
    fill(take(&next, 80000), 10000);
    KEEP(next);
}

static APART void nested(void)
{
    size_t bytes = 1 << 28;
    char *arena = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *next = arena, *outer = take(&next, bytes);
    fill((long *)outer, 3000);
    inner(outer + 8192);
    munmap(arena, bytes);
}

static APART void reset(void)
{
    static long arena[200];
    for (size_t bytes = 16; bytes <= 32; bytes *= 2)
        for (char *next = (char *)arena; next < (char *)arena + sizeof arena;)
            fill(take(&next, bytes), 1);
}

static APART void successor(void)
{
    long *words = malloc(BYTES);
    fill(words, BYTES / sizeof *words);
    free(words);
}

int main(void)
{
    freed();
    unmapped();
    successor();
    static const size_t sizes[] = {100000, 32, 0};
    for (volatile int i = 0; i < 3; i++)
        moved(sizes[i]);
    nested();
    reset();
}
