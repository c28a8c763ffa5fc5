#include "base/malloc_pages.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 256 << 10,
    PIECES_AT_A_TIME = 2,
    MOST_WARM_PIECES = 64
};

void malloc_pages_warm(size_t bytes)
{
    static uintptr_t warm_end;
    void *pieces[MOST_WARM_PIECES];
    size_t count = 0;
    for (size_t wanted = MIN(bytes / PIECE_BYTES, (size_t)MOST_WARM_PIECES), fresh = 0;
         count < wanted && fresh < PIECES_AT_A_TIME; count++) {
        uintptr_t start = (uintptr_t)(pieces[count] = malloc(PIECE_BYTES));
        if (start + PIECE_BYTES <= warm_end)
            continue;
        madvise((void *)(start & -(uintptr_t)getpagesize()), PIECE_BYTES, MADV_POPULATE_WRITE);
        warm_end = start + PIECE_BYTES;
        fresh++;
    }
    while (count--)
        free(pieces[count]);
}

void malloc_pages_keep(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 16 * PIECE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * MOST_WARM_PIECES * PIECE_BYTES);
}
