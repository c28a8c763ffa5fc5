/* `touch` writes to one field of values that the library holds. */
#include "known.h"

#include <map>
#include <memory>

struct Point {
    long x, y, z;
};

APART void touch(volatile long &field)
{
    field = 1;
}

int main()
{
    std::map<int, Point> by_number;
    touch(by_number[1].y);
    auto shared = std::make_shared<Point>();
    touch(shared->y);
    auto several = std::make_unique<Point[]>(100);
    for (int i = 0; i < 100; i++)
        touch(several[i].y);
}
