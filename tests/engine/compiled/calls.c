/* Plain, indirect, tail and recursive calls, a jump table, inlined code and a cold path. */
#include "inlined.h"

#define NOINLINE __attribute__((noinline))

static volatile int size = 12;

static NOINLINE int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static int is_odd(int n);

static NOINLINE int is_even(int n)
{
    return n == 0 ? 1 : is_odd(n - 1);
}

static NOINLINE int is_odd(int n)
{
    return n == 0 ? 0 : is_even(n - 1);
}

static NOINLINE int twice(int n)
{
    return 2 * n;
}

static NOINLINE int hashed(int n)
{
    return (int)(mix(mix((unsigned)n)) % 100);
}

static NOINLINE int apply(int (*function)(int), int n)
{
    return function(n);
}

static NOINLINE __attribute__((cold)) int rarely(int n)
{
    return n * size;
}

static NOINLINE int step(int operation, int value)
{
    switch (operation) {
    case 0:
        return value + 3;
    case 1:
        return value ^ 0x55;
    case 2:
        return twice(value) % 1000;
    case 3:
        return hashed(value);
    case 4:
        return value / 3;
    case 5:
        return value % 7 == 0 ? rarely(value) + 1 : value;
    default:
        return value - 1;
    }
}

NOINLINE int run_table(void)
{
    static int (*const functions[])(int) = {twice, hashed, fibonacci, is_even};
    int sum = 0;
    for (int i = 0; i < 4 * size; i++)
        sum += apply(functions[i % 4], i / 4);
    return sum;
}

NOINLINE int run_machine(void)
{
    int value = 1;
    for (int i = 0; i < 100 * size; i++)
        value = step((int)(mix((unsigned)i) % 7), value);
    return value;
}

int main(void)
{
    return run_table() + run_machine() + fibonacci(size) + is_odd(size) == 0;
}
