/* Linked into a second engine, which then compares in the way that this processor would not. */
#include "engine/x86/cpuid.h"

void __real_cpuid_check_host(void), __wrap_cpuid_check_host(void);

void __wrap_cpuid_check_host(void)
{
    __real_cpuid_check_host();
    cpuid_has_quick_loop = !cpuid_has_quick_loop;
}
