/* Reaches work once by each of 2^14 paths, none of them recursive. */
#include "subject.h"

SPENDER(work);
SPENDER(last_phase);

#define LEVEL(number, left, right)                                                                 \
    static NOINLINE void a##number(void)                                                           \
    {                                                                                              \
        left;                                                                                      \
        right;                                                                                     \
    }                                                                                              \
    static NOINLINE void b##number(void)                                                           \
    {                                                                                              \
        left;                                                                                      \
        right;                                                                                     \
    }
#define ABOVE(number, below) LEVEL(number, a##below(), b##below())

LEVEL(0, work(1), )
ABOVE(1, 0)
ABOVE(2, 1)
ABOVE(3, 2)
ABOVE(4, 3)
ABOVE(5, 4)
ABOVE(6, 5)
ABOVE(7, 6)
ABOVE(8, 7)
ABOVE(9, 8)
ABOVE(10, 9)
ABOVE(11, 10)
ABOVE(12, 11)
ABOVE(13, 12)

int main(void)
{
    a13();
    b13();
    last_phase(7);
}
