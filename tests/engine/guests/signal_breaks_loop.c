/* A timer breaks loops that make no syscall, whichever kind of branch closes them. */
#include "guest.h"

void direct_loop(void), conditional_loop(void), indirect_loop(void), return_loop(void),
    call_loop(void);
#ifdef __x86_64__
ASSEMBLY("direct_loop: jmp direct_loop\n"
         "conditional_loop: xor %eax, %eax; 1: jz 1b\n"
         "indirect_loop: lea 1f(%rip), %rax; 1: jmp *%rax\n"
         "return_loop: lea 1f(%rip), %rax; 1: push %rax; ret\n"
         "call_loop: call 1f; 1: pop %rax; jmp call_loop");
#else
ASSEMBLY("direct_loop: b direct_loop\n"
         "conditional_loop: mov x16, 0; 1: cbz x16, 1b\n"
         "indirect_loop: adr x0, 1f; 1: br x0\n"
         "return_loop: adr x30, 1f; 1: ret\n"
         "call_loop: bl 1f; 1: b call_loop");
#endif

static sigjmp_buf escape;

static void handler(int number, siginfo_t *info, void *context)
{
    siglongjmp(escape, 1);
}

int main(void)
{
    static void (*const loops[])(void) = {direct_loop, conditional_loop, indirect_loop, return_loop,
                                          call_loop};
    static volatile int broken;
    on_signal(SIGALRM, handler, 0);
    if (sigsetjmp(escape, 1))
        broken++;
    if (broken < 5) {
        ualarm(10000, 0);
        loops[broken]();
    }
    CHECK_EQUAL(broken, 5);
}
