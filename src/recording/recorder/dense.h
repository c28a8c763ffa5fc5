/* Large arrays that are about to be filled. At the end of a run, faulting their pages in one by one
 * would take as long as filling them, so they ask for huge pages. */
#ifndef FINEGRIND_RECORDING_RECORDER_DENSE_H
#define FINEGRIND_RECORDING_RECORDER_DENSE_H

#include "base/memory.h"
#include "base/vector.h"

#include <stdint.h>
#include <sys/mman.h>

static inline void *dense_advise(void *memory, size_t bytes)
{
    const uintptr_t huge_page = 2 << 20;
    uintptr_t start = ((uintptr_t)memory + huge_page - 1) & -huge_page;
    uintptr_t end = ((uintptr_t)memory + bytes) & -huge_page;
    if (start < end)
        madvise((void *)start, end - start, MADV_HUGEPAGE);
    return memory;
}

/* Released with free(). */
static inline void *dense_zeroed(size_t count, size_t item_bytes)
{
    return dense_advise(memory_zeroed(count, item_bytes), count * item_bytes);
}

/* Room that stays unused costs only addresses. */
#define DENSE_RESERVE(vector, extra)                                                               \
    (VECTOR_RESERVE(vector, extra),                                                                \
     (void)dense_advise((vector)->items, (vector)->capacity * sizeof *(vector)->items))

#endif
