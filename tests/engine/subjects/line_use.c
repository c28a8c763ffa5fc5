/* Loads the lines of a table in one function, and uses more of them in others. With an argument, it
 * zeroes the counts in between. */
#include <valgrind/callgrind.h>

static _Alignas(64) volatile char table[1 << 20];

__attribute__((noipa)) void load(void)
{
    for (unsigned i = 0; i < sizeof table; i += 64)
        table[i]++;
}

__attribute__((noipa)) void use(unsigned offset)
{
    for (unsigned i = offset; i < sizeof table; i += 64)
        table[i]++;
}

int main(int argc, char **argv)
{
    (void)argv;
    load();
    if (argc > 1)
        CALLGRIND_ZERO_STATS;
    for (unsigned offset = 2; offset < 16; offset += 2)
        use(offset);
}
