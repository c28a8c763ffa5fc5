/* A rip-relative access that faults shows no register borrowed to reach its operand. */
#include "../guest.h"

_Alignas(PAGE) long guarded[PAGE / sizeof(long)];
void store(void);
extern char faulting[];
ASSEMBLY("store: .irp r, rbx, rbp, r12, r13, r14, r15; push %\\r; .endr\n"
         "  .irp r, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
         "  mov $42, %\\r; .endr\n"
         "faulting: mov %rax, guarded(%rip)\n"
         "  .irp r, r15, r14, r13, r12, rbp, rbx; pop %\\r; .endr; ret");

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(REGISTER(context, RIP), faulting);
    for (int i = REG_R8; i <= REG_RCX; i++)
        CHECK_EQUAL(((ucontext_t *)context)->uc_mcontext.gregs[i], 42);
    mprotect(guarded, PAGE, READ_WRITE);
}

int main(void)
{
    on_signal(SIGSEGV, handler, 0);
    CHECK_EQUAL(mprotect(guarded, PAGE, PROT_NONE), 0);
    store();
    CHECK_EQUAL(guarded[0], 42);
}
