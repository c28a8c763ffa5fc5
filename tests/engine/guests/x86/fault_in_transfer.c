/* A call, jump or return that faults has changed nothing; one that reaches a bad address has
 * happened in full. Each stub runs on the stack that it is given, with 1 in rax and 2 in rcx. */
#include "../guest.h"

void enter(const char *stub, char *stack);
extern char call_memory[], jump_memory[], call_direct[], call_register[], return_now[];
ASSEMBLY("enter: mov %rsi, %rsp; mov $1, %eax; mov $2, %ecx; jmp *%rdi\n"
         "call_memory: call *(%rax)\n"
         "jump_memory: jmp *(%rax)\n"
         "call_direct: call return_now\n"
         "call_register: call *%rax\n"
         "return_now: ret");

static sigjmp_buf escape;
static ucontext_t seen;

static void handler(int number, siginfo_t *info, void *context)
{
    seen.uc_mcontext = ((ucontext_t *)context)->uc_mcontext;
    siglongjmp(escape, 1);
}

static void expect(const char *stub, char *stack, const void *pc, long stack_change)
{
    if (!sigsetjmp(escape, 1))
        enter(stub, stack);
    CHECK_EQUAL(REGISTER(&seen, RIP), pc);
    CHECK_EQUAL(REGISTER(&seen, RSP), stack + stack_change);
    CHECK_EQUAL(REGISTER(&seen, RAX), 1);
    CHECK_EQUAL(REGISTER(&seen, RCX), 2);
}

int main(void)
{
    char *good = map_pages(1, READ_WRITE) + 512, *bad = map_pages(1, PROT_NONE) + 512;
    use_alternate_stack(map_pages(16, READ_WRITE), 16 * PAGE, 0);
    on_signal(SIGSEGV, handler, SA_ONSTACK);
    expect(call_memory, good, call_memory, 0);
    expect(jump_memory, good, jump_memory, 0);
    expect(call_direct, bad, call_direct, 0);
    expect(call_register, bad, call_register, 0);
    expect(return_now, bad, return_now, 0);
    expect(call_register, good, (void *)1, -8);
    expect(return_now, good, NULL, 8);
}
