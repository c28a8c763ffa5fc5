#include "base/malloc_pages.h"

#include "base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 256 << 10,
    PIECES_AT_A_TIME = 2,
    MOST_WARM_PIECES = 64,
    HUGE_BYTES = 2 << 20,
    FIRST_HEAP_BYTES = 5 * HUGE_BYTES
};

bool malloc_pages_warm(size_t bytes)
{
    static uintptr_t warm_end;
    void *pieces[MOST_WARM_PIECES];
    size_t count = 0, fresh = 0;
    for (size_t wanted = MIN(bytes / PIECE_BYTES, (size_t)MOST_WARM_PIECES);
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
    return fresh == PIECES_AT_A_TIME;
}

/* These hold all that a short run needs, at a tenth of the cost of small pages. */
static void start_with_huge_pages(void)
{
    static char *filler; /* the heap up to the first of them, which must still be untouched */
    mallopt(M_TOP_PAD, FIRST_HEAP_BYTES);
    filler = malloc(PIECE_BYTES);
    mallopt(M_TOP_PAD, PIECE_BYTES);
    size_t gap = 2 * PIECE_BYTES + -((uintptr_t)filler + 2 * PIECE_BYTES) % HUGE_BYTES;
    madvise(filler + gap, FIRST_HEAP_BYTES - HUGE_BYTES - 2 * PIECE_BYTES, MADV_HUGEPAGE);
    filler = memory_resize(filler, gap, 1);
}

void malloc_pages_keep(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 16 * PIECE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * MOST_WARM_PIECES * PIECE_BYTES);
    start_with_huge_pages();
}
