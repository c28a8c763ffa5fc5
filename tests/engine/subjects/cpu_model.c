/* Prints the CPU's brand. */
#include "subject.h"

#ifdef __x86_64__
#include <cpuid.h>

int main(void)
{
    unsigned brand[13] = {0};
    for (unsigned i = 0, *part = brand; i < 3; i++, part += 4)
        __cpuid(0x80000002 + i, part[0], part[1], part[2], part[3]);
    puts((char *)brand);
}
#else
#include <sys/auxv.h>

int main(void)
{
    uint64_t identity;
    __asm__("mrs %0, midr_el1" : "=r"(identity));
    printf("%lx%s\n", identity, getauxval(AT_HWCAP) & HWCAP_ATOMICS ? " atomics" : "");
}
#endif
