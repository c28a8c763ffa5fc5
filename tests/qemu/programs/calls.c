/* Calls of every kind, each made a known number of times. */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION __attribute__((noipa))
#ifdef __arm__
#define NOT_THUMB __attribute__((target("arm")))
#else
#define NOT_THUMB
#endif

static volatile int sink;
static jmp_buf landing;

FUNCTION int leaf(int value)
{
    return value + sink;
}

FUNCTION int tail_caller(int value)
{
    return leaf(value + 1);
}

FUNCTION NOT_THUMB int other_set(int value)
{
    if (value & 1)
        return value;
    return leaf(value) + 1;
}

FUNCTION int through_pointer(int (*function)(int), int value)
{
    return function(value);
}

FUNCTION int fibonacci(int n)
{
    if (n < 2)
        return n;
    int sum = fibonacci(n - 1) + fibonacci(n - 2);
    sink = 0;
    return sum;
}

FUNCTION void dive(int depth)
{
    if (depth)
        dive(depth - 1);
    else if (!sink)
        longjmp(landing, 1);
    sink = 0;
}

FUNCTION void after_landing(void)
{
    sink = 0;
}

FUNCTION void catcher(void)
{
    if (!setjmp(landing))
        dive(3);
    after_landing();
    sink = 0;
}

/* The second case starts at the very address to which the first one's call returns. */
FUNCTION int interpret(const char *program)
{
    static void *const cases[] = {&&nest, &&count, &&stop};
    int total = 0;
    goto *cases[*program++ - '0'];
nest:
    interpret("112");
count:
    total += leaf(total);
    goto *cases[*program++ - '0'];
stop:
    return total;
}

static inline __attribute__((always_inline)) void inlined_store(int value)
{
    for (int i = 0; i < value; i++)
        sink = 0;
}

FUNCTION int library_user(const char *text)
{
    inlined_store(text[0]);
    return (int)strtol(text, NULL, 10) + sink;
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        tail_caller(i);
    for (int i = 0; i < 40; i++)
        other_set(i);
    for (int i = 0; i < 30; i++)
        through_pointer(i % 3 ? leaf : other_set, 1);
    for (int i = 0; i < 7; i++)
        catcher();
    for (int i = 0; i < 9; i++)
        library_user("12");
    interpret("002");
    return fibonacci(15) != 610;
}
