/* The ways of learning about the processor agree, and `dc zva` clears what it is said to. */
#include "../guest.h"

#include <sys/auxv.h>

#define READ(name)                                                                                 \
    ({                                                                                             \
        register uint64_t value __asm__("x18");                                                    \
        __asm__ volatile("mrs %0, " #name : "=r"(value));                                          \
        value;                                                                                     \
    })

int main(void)
{
    uint64_t features = getauxval(AT_HWCAP);
    require(features & HWCAP_CPUID);
    CHECK_EQUAL(!!(features & HWCAP_ATOMICS), (READ(id_aa64isar0_el1) >> 20 & 15) >= 2);
    CHECK_EQUAL(!!(features & HWCAP_CRC32), READ(id_aa64isar0_el1) >> 16 & 15);
    CHECK_EQUAL(!!(features & HWCAP_SVE), READ(id_aa64pfr0_el1) >> 32 & 15);
    CHECK_EQUAL(!!(getauxval(AT_HWCAP2) & HWCAP2_MTE), (READ(id_aa64pfr1_el1) >> 8 & 15) >= 2);
    CHECK_EQUAL(READ(tpidr_el0), __builtin_thread_pointer());
    if (READ(dczid_el0) & 16)
        return 0;
    size_t bytes = 4UL << READ(dczid_el0);
    char *page = memset(map_pages(1, READ_WRITE), 1, PAGE);
    __asm__ volatile("dc zva, %0" : : "r"(page + 5) : "memory");
    CHECK_EQUAL(memchr(page, 1, PAGE), page + bytes);
}
