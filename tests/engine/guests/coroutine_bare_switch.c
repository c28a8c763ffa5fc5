/* A coroutine that switches stacks with a few instructions, and moves between threads. */
#include "guest.h"

void switch_stack(void **save, void *load);
ASSEMBLY(".type switch_stack, @function\n"
         "switch_stack: .irp r, rbx, rbp, r12, r13, r14, r15; push %\\r; .endr\n"
         "  mov %rsp, (%rdi); mov %rsi, %rsp\n"
         "  .irp r, r15, r14, r13, r12, rbp, rbx; pop %\\r; .endr; ret\n"
         ".size switch_stack, . - switch_stack");

static void *caller_stack, *generator_stack;
static long produced;

static void generator(void)
{
    for (long i = 1;; i++) {
        produced = i;
        switch_stack(&generator_stack, caller_stack);
    }
}

static void *consume(void *unused)
{
    for (int i = 0; i < 100000; i++)
        switch_stack(&caller_stack, generator_stack);
    return NULL;
}

int main(void)
{
    void **top = (void **)(map_pages(4, READ_WRITE) + 4 * PAGE);
    top[-2] = generator;
    generator_stack = top - 8;
    consume(NULL);
    join_thread(start_thread(consume, NULL));
    consume(NULL);
    CHECK_EQUAL(produced, 300000);
}
