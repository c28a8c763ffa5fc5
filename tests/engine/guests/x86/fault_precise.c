/* A fault in the middle of a block shows the effects of what came before it and of nothing after,
 * even flags that the block was about to overwrite. */
#include "../guest.h"

void fault(void);
extern char faulting[], resume[];
ASSEMBLY("fault: mov $0x7fffffff, %eax; add $1, %eax; jmp 1f\n"
         "1: jz resume; mov $5, %ecx; mov $0x18, %edx\n"
         "faulting: mov 8(%rdx), %rcx\n"
         "  xor %eax, %eax; xor %edx, %edx\n"
         "resume: ret");

static volatile int faults;

static void handler(int number, siginfo_t *info, void *context)
{
    enum {
        OVERFLOW_SIGN_ADJUST_PARITY = 0x894,
        PAGE_FAULT = 14
    };
    CHECK_EQUAL(REGISTER(context, RIP), faulting);
    CHECK_EQUAL(REGISTER(context, RAX), 0x80000000);
    CHECK_EQUAL(REGISTER(context, RCX), 5);
    CHECK_EQUAL(REGISTER(context, RDX), 0x18);
    CHECK_EQUAL(REGISTER(context, EFL) & ARITHMETIC_FLAGS, OVERFLOW_SIGN_ADJUST_PARITY);
    CHECK_EQUAL(REGISTER(context, TRAPNO), PAGE_FAULT);
    CHECK_EQUAL(REGISTER(context, CR2), 0x20);
    CHECK_EQUAL(info->si_addr, 0x20);
    CHECK_EQUAL(info->si_code, SEGV_MAPERR);
    REGISTER(context, RIP) = (long)resume;
    faults++;
}

int main(void)
{
    on_signal(SIGSEGV, handler, 0);
    for (int i = 0; i < 3000; i++)
        fault();
    CHECK_EQUAL(faults, 3000);
}
