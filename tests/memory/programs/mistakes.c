/* An allocator of its own, which survives what would make glibc's abort. */
#include "known.h"

#include <stddef.h>

static _Alignas(16) char room[1 << 20];
static size_t used;

APART void *malloc(size_t bytes)
{
    if (bytes > sizeof room - used)
        return NULL;
    used += (bytes + 15) / 16 * 16;
    return room + used - (bytes + 15) / 16 * 16;
}

APART void *realloc(void *block, size_t bytes)
{
    KEEP(block);
    return malloc(bytes);
}

APART void free(void *block)
{
    KEEP(block);
}

int main(void)
{
    char *once = malloc(100), *kept = malloc(30);
    for (int i = 0; i < 3; i++)
        free(once);
    free(kept + 1);
    free(NULL);
    return malloc(1 << 30) || realloc(kept, 1 << 30);
}
