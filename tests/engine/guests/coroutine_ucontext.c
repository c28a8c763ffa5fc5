/* Coroutines take turns on stacks that lie above and below each other. */
#include "guest.h"

enum {
    COROUTINES = 8,
    ROUNDS = 500
};
static ucontext_t scheduler, contexts[COROUTINES];
static long total;

static NOINLINE void yield_from_depth(int self, int depth)
{
    if (depth > 0)
        yield_from_depth(self, depth - 1);
    else
        swapcontext(&contexts[self], &scheduler);
    total++;
}

static void coroutine(int self)
{
    for (int i = 0; i < ROUNDS; i++)
        yield_from_depth(self, self);
}

static NOINLINE void prepare(int self, char *stack)
{
    getcontext(&contexts[self]);
    contexts[self].uc_stack = (stack_t){stack, 0, 4 * PAGE};
    contexts[self].uc_link = &scheduler;
    makecontext(&contexts[self], (void (*)(void))coroutine, 1, self);
}

int main(void)
{
    char *stacks = map_pages(4 * COROUTINES, READ_WRITE);
    for (int i = 0; i < COROUTINES; i++)
        prepare(i, stacks + i * 3 % COROUTINES * 4 * PAGE);
    for (volatile int i = 0; i < (ROUNDS + 1) * COROUTINES; i++)
        swapcontext(&scheduler, &contexts[i % COROUTINES]);
    CHECK_EQUAL(total, ROUNDS * COROUTINES * (COROUTINES + 1) / 2);
}
