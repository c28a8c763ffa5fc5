/* A coroutine that switches stacks with a few instructions, and moves between threads. */
#include "guest.h"

void switch_stack(void **save, void *load);
#ifdef __x86_64__
ASSEMBLY(".type switch_stack, @function\n"
         "switch_stack: .irp r, rbx, rbp, r12, r13, r14, r15; push %\\r; .endr\n"
         "  mov %rsp, (%rdi); mov %rsi, %rsp\n"
         "  .irp r, r15, r14, r13, r12, rbp, rbx; pop %\\r; .endr; ret\n"
         ".size switch_stack, . - switch_stack");
#define FIRST_FRAME 8
#else
ASSEMBLY(".type switch_stack, @function\n"
         "switch_stack: sub sp, sp, 96\n"
         "  .irp r, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30; str x\\r, [sp, (\\r - 19) * "
         "8]; .endr\n"
         "  mov x2, sp; str x2, [x0]; mov sp, x1\n"
         "  .irp r, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30; ldr x\\r, [sp, (\\r - 19) * "
         "8]; .endr\n"
         "  add sp, sp, 96; ret\n"
         ".size switch_stack, . - switch_stack");
#define FIRST_FRAME 12
#endif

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
    top[BY_PROCESSOR(-2, -1)] = generator;
    generator_stack = top - FIRST_FRAME;
    consume(NULL);
    join_thread(start_thread(consume, NULL));
    consume(NULL);
    CHECK_EQUAL(produced, 300000);
}
