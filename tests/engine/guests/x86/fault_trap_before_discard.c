/* A breakpoint is still reported after the code that follows it has been reprotected. */
#include "../guest.h"

#include <sys/mman.h>

void breaks(void);
extern char next_page[];

ASSEMBLY(".p2align 12; .skip 4096 - 11; .type breaks, @function; breaks:"
         "mov $1, %eax; mov $2, %eax; int3;"
         "next_page: mov $3, %eax; ret; .size breaks, . - breaks; .p2align 12");

static volatile int traps;

static void on_trap(int number)
{
    traps++;
}

int main(void)
{
    signal(SIGTRAP, on_trap);
    breaks();
    CHECK_EQUAL(mprotect(next_page, 4096, PROT_READ), 0);
    CHECK_EQUAL(mprotect(next_page, 4096, PROT_READ | PROT_EXEC), 0);
    breaks();
    CHECK_EQUAL(traps, 2);
    return 0;
}
