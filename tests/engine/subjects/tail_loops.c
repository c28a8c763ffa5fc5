/* Each argument is run as threaded code: a letter names a function that jumps to the next letter's.
 * `H` leaves through two more jumps to costly work, and `P` calls work that makes many nodes. */
#include "subject.h"

#include <stdlib.h>

typedef long step(const char *code);
static step *steps[128];
static volatile long sink;

SPENDER(work);

#define APART __attribute__((noipa))
#define GO_ON(code) steps[(int)(code)[1]]((code) + 1)
#define STEP(letter)                                                                               \
    static APART long step_##letter(const char *code)                                              \
    {                                                                                              \
        work(10);                                                                                  \
        return GO_ON(code);                                                                        \
    }
#define LETTERS(each)                                                                              \
    each(a) each(b) each(c) each(d) each(e) each(f) each(g) each(h) each(i) each(j) each(k)        \
        each(l) each(m) each(n) each(o) each(p)
LETTERS(STEP)

static APART long heavy(void)
{
    work(100000);
    return sink;
}

static APART long pass_on(void)
{
    return heavy();
}

static APART long finish(const char *code)
{
    (void)code;
    return pass_on();
}

/* NOLINTNEXTLINE(misc-no-recursion): its paths are the point. */
static APART void branch_out(int depth)
{
#define TWICE(call) (call), sink++, (call), sink++
    if (depth)
        TWICE(TWICE(TWICE(branch_out(depth - 1))));
}

static APART long prolong(const char *code)
{
    branch_out(6);
    return GO_ON(code);
}

static APART long stop(const char *code)
{
    return *code;
}

int main(int count, char **arguments)
{
#define LIST(letter) steps[(int)*#letter] = step_##letter;
    LETTERS(LIST)
    steps[0] = stop;
    steps['H'] = finish;
    steps['P'] = prolong;
    for (int i = 1; i < count; i++)
        sink += steps[(int)*arguments[i]](arguments[i]);
    return EXIT_SUCCESS;
}
