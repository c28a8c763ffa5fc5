/* Replaces `new` with one that keeps a header. A compiler may inline either half of the pair. */
#include "known.h"

#include <cstdlib>
#include <new>

constexpr std::size_t HEADER = 16;

static inline __attribute__((always_inline)) void *take(std::size_t bytes)
{
    return static_cast<char *>(std::malloc(HEADER + bytes)) + HEADER;
}

static inline __attribute__((always_inline)) void give(void *block)
{
    std::free(static_cast<char *>(block) - HEADER);
}

APART void *operator new(std::size_t bytes)
{
    return take(bytes);
}

APART void operator delete(void *block) noexcept
{
    give(block);
}

extern "C" APART void inlined_delete()
{
    for (int i = 0; i < 1000; i++) {
        void *block = operator new(100);
        KEEP(block);
        give(block);
    }
}

extern "C" APART void inlined_new()
{
    for (int i = 0; i < 1000; i++) {
        void *block = take(100);
        KEEP(block);
        operator delete(block);
    }
}

int main()
{
    inlined_delete();
    inlined_new();
}
