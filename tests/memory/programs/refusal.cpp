/* Its last `new` fails, after a handler has given up a reserve. */
#include "known.h"

#include <new>

static char *reserve;

static void give_up_reserve()
{
    delete[] reserve;
    std::set_new_handler(nullptr);
}

int main()
{
    reserve = new char[1000000];
    std::set_new_handler(give_up_reserve);
    try {
        KEEP(new char[std::size_t{1} << 60]);
    } catch (const std::bad_alloc &) {
        return 0;
    }
    return 1;
}
