/* Takes one longjmp so often that generated code makes it, on two call paths and over short and
 * long distances. Then it does the same with what its argument names, which takes the engine again.
 */
#include "subject.h"

#include <valgrind/callgrind.h>

SPENDER(work);
SPENDER(afterwards);

enum {
    ROUNDS = 50,
    STACK_BYTES = 1 << 16
};

static jmp_buf place;
static ucontext_t scheduler, coroutine;

NOINLINE static void leap(void)
{
    longjmp(place, 1);
}

NOINLINE static void near(void)
{
    leap();
    abort();
}

NOINLINE static void far(void)
{
    volatile char room[4096] = {0};
    leap();
    exit(room[0] + 1);
}

NOINLINE static void late(void)
{
    leap();
    _exit(1);
}

NOINLINE static void toggling(void)
{
    CALLGRIND_TOGGLE_COLLECT;
    leap();
    abort();
}

NOINLINE static void protect(void (*body)(void))
{
    if (!setjmp(place))
        body();
    work(100);
}

NOINLINE static void first(void)
{
    protect(near);
    afterwards(5);
}

NOINLINE static void second(void)
{
    protect(far);
    afterwards(7);
}

NOINLINE static void in_coroutine(void)
{
    for (;;) {
        first();
        swapcontext(&coroutine, &scheduler);
    }
}

int main(int argc, char **argv)
{
    CHECK_EQUAL(argc, 2);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){map_pages(STACK_BYTES / PAGE, READ_WRITE), 0, STACK_BYTES};
    makecontext(&coroutine, in_coroutine, 0);
    for (int round = 0; round < ROUNDS; round++) {
        first();
        second();
    }
    for (int round = 0; round < ROUNDS; round++) {
        if (strcmp(argv[1], "coroutine") == 0)
            swapcontext(&scheduler, &coroutine);
        else
            protect(strcmp(argv[1], "toggling") == 0 ? toggling : late);
    }
}
