/* Sorting through a comparison function, and recursion: short blocks and many calls. */
#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 1000000
};

static int compare(const void *left, const void *right)
{
    unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
    return (a > b) - (a < b);
}

__attribute__((noipa)) static unsigned fibonacci(unsigned n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int main(void)
{
    static unsigned values[COUNT];
    unsigned state = 1;
    for (int i = 0; i < COUNT; i++)
        values[i] = state = state * 1664525 + 1013904223;
    qsort(values, COUNT, sizeof *values, compare);
    printf("%u %u\n", values[COUNT / 2], fibonacci(35));
    return 0;
}
