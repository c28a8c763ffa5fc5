/* Reaches one function by a cheap and a costly path through the same caller, through recursion,
 * through an inlined function and from a thread. */
#include "subject.h"

SPENDER(work);

static NOINLINE void shared(long rounds)
{
    work(rounds);
}

static NOINLINE void cheap(void)
{
    shared(10);
}

static NOINLINE void costly(void)
{
    shared(10000);
}

static void pong(int depth);

static NOINLINE void ping(int depth)
{
    work(100);
    if (depth > 0)
        pong(depth - 1);
}

static NOINLINE void pong(int depth)
{
    ping(depth);
}

static inline __attribute__((always_inline)) void inlined(void)
{
    work(77);
}

static void *in_thread(void *unused)
{
    shared(500);
    return NULL;
}

int main(void)
{
    for (int i = 0; i < 3; i++) {
        cheap();
        costly();
    }
    ping(4999);
    inlined();
    join_thread(start_thread(in_thread, NULL));
}
