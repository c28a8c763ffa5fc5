/* Each `make_` function's blocks have one field that `pick` reads 1,000 times. */
#include "known.h"

#include <cstdlib>
#include <vector>

struct Base {
    long id;
};

struct Point : Base {
    double x, y;
};

struct Owner {
    ~Owner()
    {
        KEEP(this);
    }
    long first, second, third;
};

struct Text {
    long length;
    char letters[];
};

template <typename Field> APART long pick(const volatile Field *field, std::size_t stride)
{
    long sum = 0;
    for (std::size_t i = 0; i < 1000; i++)
        sum += *reinterpret_cast<const volatile Field *>(
            reinterpret_cast<const volatile char *>(field) + i * stride);
    return sum;
}

APART void make_vector()
{
    std::vector<Point> points(1000);
    pick(&points[0].id, sizeof(Point));
}

APART void make_array()
{
    Owner *owners = new Owner[1000];
    pick(&owners->second, sizeof *owners);
    delete[] owners;
}

APART void make_text()
{
    Text *text = static_cast<Text *>(std::malloc(sizeof *text + 1000));
    pick(text->letters, 1);
    std::free(text);
}

int main()
{
    make_vector();
    make_array();
    make_text();
}
