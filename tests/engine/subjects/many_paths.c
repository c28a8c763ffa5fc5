/* Reaches work once by each of 2^14 paths, none of them recursive. With an argument, a hot loop
 * follows, deep in the stack, and a function that one path reaches through 2^10 chains of sites. */
#include "subject.h"

SPENDER(work);
SPENDER(last_phase);
SPENDER(hot_leaf);
SPENDER(scattered);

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

#define FOUR_SITES(name, call)                                                                     \
    static NOINLINE void name(void)                                                                \
    {                                                                                              \
        call, call, call, call;                                                                    \
    }
FOUR_SITES(fan0, scattered(1))
FOUR_SITES(fan1, fan0())
FOUR_SITES(fan2, fan1())
FOUR_SITES(fan3, fan2())
FOUR_SITES(fan4, fan3())

/* NOLINTNEXTLINE(misc-no-recursion): only to be deep. */
static NOINLINE void dive(int depth, int rounds)
{
    static volatile int deepest;
    if (depth)
        dive(depth - 1, rounds);
    else if (!rounds)
        a13(), b13();
    for (int i = 0; !depth && i < rounds; i++)
        hot_leaf(1000);
    if (!depth && rounds)
        fan4();
    deepest = deepest + 1;
}

int main(int count, char **words)
{
    (void)words;
    if (count > 1) {
        for (volatile int phase = 0; phase < 2; phase++)
            dive(100, phase * 10000);
        return 0;
    }
    a13();
    b13();
    last_phase(7);
}
