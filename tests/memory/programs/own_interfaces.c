/* Calls the functions that only mimalloc and jemalloc have. */
#include "known.h"

#include <stddef.h>

void *mi_heap_new(void);
void *mi_heap_zalloc_aligned(void *heap, size_t bytes, size_t alignment);
void *mi_new_nothrow(size_t bytes);
char *mi_strdup(const char *text);
void mi_free(void *block);
void *mallocx(size_t bytes, int flags);
size_t xallocx(void *block, size_t bytes, size_t extra, int flags);

static APART void of_mimalloc(void)
{
    mi_free(mi_heap_zalloc_aligned(mi_heap_new(), 3000, 64));
    mi_free(mi_new_nothrow(500));
    mi_free(mi_strdup("seventy"));
}

static APART void of_jemalloc(void)
{
    KEEP(xallocx(mallocx(1000000, 0), 20000, 0, 0));
}

int main(void)
{
    of_mimalloc();
    of_jemalloc();
    return 0;
}
