/* Calls into libc and back, through the PLT or not, and longjmp out of a recursion. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

enum {
    COUNT = 200
};

static char words[COUNT][16];
static jmp_buf escape;

static NOINLINE int digit_sum(const char *word)
{
    int sum = 0;
    while (*word)
        sum += *word++ - '0';
    return sum;
}

static int by_digit_sum(const void *left, const void *right)
{
    return digit_sum(left) - digit_sum(right);
}

static NOINLINE void fill(void)
{
    for (int i = 0; i < COUNT; i++)
        snprintf(words[i], sizeof words[i], "%d", i * 7919 % 10007);
}

static NOINLINE size_t length_of(const char *word)
{
    return strlen(word);
}

static NOINLINE int descend(int depth)
{
    if (depth == 0)
        longjmp(escape, 1);
    return depth < 0 ? 0 : digit_sum(words[descend(depth - 1)]);
}

static NOINLINE int survive(int depth)
{
    if (setjmp(escape))
        return digit_sum(words[depth]);
    return descend(depth);
}

static void say_goodbye(void)
{
    puts(words[0]);
}

int main(void)
{
    size_t total = 0;
    atexit(say_goodbye);
    fill();
    qsort(words, COUNT, sizeof *words, by_digit_sum);
    for (int i = 0; i < COUNT; i++)
        total += length_of(words[i]) + (size_t)survive(i % 6);
    return total == 0;
}
