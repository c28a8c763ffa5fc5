/* Blocks that are larger than what their pointer leads to. `touch` writes to each 1,000 times. */
#include "known.h"

#include <cstdlib>

struct Base {
    virtual ~Base() = default;
    long id;
};

struct Derived : Base {
    long hits, extra;
};

struct Header {
    long kind, uses;
};

struct Text {
    Header header;
    long length, hash;
};

struct List {
    long count, room, items[1];
};

APART void touch(volatile long *field, std::size_t stride)
{
    for (std::size_t i = 0; i < 1000; i++)
        field[i * stride] = 1;
}

APART void make_derived()
{
    Base *base = new Derived;
    touch(&static_cast<Derived *>(base)->extra, 0);
    delete base;
}

APART void make_embedded()
{
    Header *header = static_cast<Header *>(std::malloc(sizeof(Text)));
    touch(&reinterpret_cast<Text *>(header)->hash, 0);
    std::free(header);
}

APART void make_payload()
{
    Header *header = static_cast<Header *>(std::malloc(sizeof *header + 1000 * sizeof(long)));
    touch(reinterpret_cast<long *>(header + 1), 1);
    std::free(header);
}

/* As large as three of them after the count that `new[]` may keep. */
APART void make_odd_payload()
{
    Header *header = static_cast<Header *>(std::malloc(sizeof *header + 5 * sizeof(long)));
    touch(reinterpret_cast<long *>(header + 1), 0);
    std::free(header);
}

APART void make_open_ended()
{
    List *list = static_cast<List *>(std::malloc(sizeof *list + 999 * sizeof(long)));
    touch(list->items, 1);
    std::free(list);
}

APART void make_array()
{
    Header *headers = static_cast<Header *>(std::malloc(1000 * sizeof *headers));
    touch(&headers->uses, 2);
    std::free(headers);
}

int main()
{
    make_derived();
    make_embedded();
    make_payload();
    make_odd_payload();
    make_open_ended();
    make_array();
}
