/* What the CPU has runs, even if the CPUID model leaves it out. */
#include "../guest.h"

int main(void)
{
    require(cpu_has(" adx ") && cpu_has(" sha_ni "));
    long sum = 40;
    __asm__("stc; adcx %1, %0" : "+r"(sum) : "r"(1L));
    CHECK_EQUAL(sum, 42);
    static const _Alignas(16) uint32_t message[4] = {1, 2, 3, 4};
    uint32_t state[4] = {0, 0, 0, 8};
    __asm__("movdqu %0, %%xmm0; sha1nexte %1, %%xmm0; movdqu %%xmm0, %0"
            : "+m"(state)
            : "m"(message)
            : "xmm0");
    CHECK_EQUAL(state[3], 4 + (8 >> 2));
}
