/* A handler sees every register as it was before the faulting instruction, and its changes hold. */
#include "../guest.h"

/* Each gives x1 to x18 their numbers, but x0 to its base, and ends by adding x14 to x18 up. */
#define FAULTER(name, base, before, instruction)                                                   \
    long name(char *page);                                                                         \
    extern char name##_fault[];                                                                    \
    ASSEMBLY(#name                                                                                 \
             ": .irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18; mov x\\n, \\n; .endr\n"      \
             "mov x" #base ", x0; cmp x1, x2;" before "\n" #name "_fault:" instruction "\n"        \
             "mov x" #base ", " #base "; add x0, x14, x15; add x0, x0, x16; add x0, x0, x17\n"     \
             "add x0, x0, x18; ret")

FAULTER(plain, 3, "", "str x1, [x3]");
FAULTER(with_two, 16, "", "str x15, [x16], 8");
FAULTER(with_three, 18, "", "stp x15, x14, [x18]");
FAULTER(exclusive, 18, "ldxr xzr, [x18]", "stlxr w1, x15, [x18]");
FAULTER(far_exclusive, 17, "ldxr xzr, [x17]; b 1f; 1:", "stxr w1, x18, [x17]");

static char *page;
static const char *expected_pc;
static int base, faults;

static void handler(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(info->si_addr, page);
    CHECK_EQUAL(MACHINE(context).fault_address, page);
    CHECK_EQUAL(PC(context), expected_pc);
    CHECK_EQUAL(MACHINE(context).pstate >> 28, 8);
    for (int i = 1; i <= 18; i++)
        CHECK_EQUAL(MACHINE(context).regs[i], i == base ? (long)page : i);
    MACHINE(context).regs[15] += 100;
    mprotect(page, PAGE, READ_WRITE);
    faults++;
}

static NOINLINE void check(long (*faulter)(char *), const char *pc, int base_register)
{
    expected_pc = pc;
    base = base_register;
    mprotect(page, PAGE, PROT_READ);
    CHECK_EQUAL(faulter(page), 180);
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    CHECK_EQUAL(info->si_addr, PC(context));
    CHECK_EQUAL(*(uint32_t *)PC(context), number == SIGTRAP ? 0xd4200020 : 2);
    PC(context) += 4;
    faults++;
}

int main(void)
{
    page = map_pages(1, PROT_READ);
    on_signal(SIGSEGV, handler, 0);
    on_signal(SIGTRAP, on_trap, 0);
    on_signal(SIGILL, on_trap, 0);
    for (int round = 0; round < 3; round++) {
        check(plain, plain_fault, 3);
        check(with_two, with_two_fault, 16);
        check(with_three, with_three_fault, 18);
        check(exclusive, exclusive_fault, 18);
        check(far_exclusive, far_exclusive_fault, 17);
        __asm__ volatile("brk 1; udf 2" ::: "memory");
    }
    CHECK_EQUAL(faults, 21);
}
