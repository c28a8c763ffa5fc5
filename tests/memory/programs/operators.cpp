#include "known.h"

#include <new>

struct alignas(128) Wide {
    char bytes[256];
};

struct Arena {
};
static char room[64];

APART void *operator new(std::size_t, Arena &)
{
    return room;
}

extern "C" APART void forms()
{
    int *one = new int;
    char *many = new char[1000];
    long *quiet = new (std::nothrow) long;
    Wide *wide = new Wide;
    Arena arena;
    KEEP(new (arena) long);
    KEEP(one);
    KEEP(many);
    KEEP(quiet);
    KEEP(wide);
    delete one;
    delete[] many;
    delete quiet;
    delete wide;
}

extern "C" APART void refused(std::size_t bytes)
{
    try {
        KEEP(new char[bytes]);
    } catch (const std::bad_alloc &) {
        KEEP(new char[77]);
    }
}

int main(int count, char **)
{
    forms();
    if (count > 1)
        refused(std::size_t{1} << 60);
}
