/* Each kind of fault has the kernel's signal, code, address and pc. */
#include "../guest.h"

void illegal(long), invalid(long), divide(long), breakpoint(long), privileged(long), load(long),
    misaligned(long);
ASSEMBLY("illegal: ud2\n"
         "invalid: .byte 0x06\n"
         "divide: div %rdi\n"
         "breakpoint: int3; nop\n"
         "privileged: hlt\n"
         "load: mov (%rdi), %rax\n"
         "misaligned: movaps (%rdi), %xmm0; ud2");

static sigjmp_buf escape;
static siginfo_t seen;
static volatile long seen_pc;

static void handler(int number, siginfo_t *info, void *context)
{
    seen = *info;
    seen_pc = REGISTER(context, RIP);
    siglongjmp(escape, 1);
}

static void expect(void (*function)(long), long argument, int number, int code, const void *address)
{
    on_signal(number, handler, 0);
    if (!sigsetjmp(escape, 1))
        function(argument);
    CHECK_EQUAL(seen.si_signo, number);
    CHECK_EQUAL(seen.si_code, code);
    CHECK_EQUAL(seen.si_addr, address);
    CHECK_EQUAL(seen_pc, (long)function + (number == SIGTRAP));
}

int main(void)
{
    char *past_end = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    expect(illegal, 0, SIGILL, ILL_ILLOPN, illegal);
    expect(invalid, 0, SIGILL, ILL_ILLOPN, invalid);
    expect(divide, 0, SIGFPE, FPE_INTDIV, divide);
    expect(breakpoint, 0, SIGTRAP, SI_KERNEL, NULL);
    expect(privileged, 0, SIGSEGV, SI_KERNEL, NULL);
    expect(load, 1L << 60, SIGSEGV, SI_KERNEL, NULL);
    expect(load, (long)past_end, SIGBUS, BUS_ADRERR, past_end);
    expect(misaligned, (long)&seen + 1, SIGSEGV, SI_KERNEL, NULL);
}
