/* GS is the program's too, as Wine needs, and a new thread inherits it. */
#include "../guest.h"

#include <asm/prctl.h>

static long block[4] = {10, 20};

static int seven(void)
{
    return 7;
}

static void *gs_base(void *unused)
{
    void *base;
    CHECK_EQUAL(syscall(SYS_arch_prctl, ARCH_GET_GS, &base), 0);
    return base;
}

int main(void)
{
    long value;
    require(cpu_has(" fsgsbase "));
    CHECK_EQUAL(gs_base(NULL), NULL);
    CHECK_EQUAL(syscall(SYS_arch_prctl, ARCH_SET_GS, block), 0);
    __asm__ volatile("mov %%gs:0, %0; add %0, %%gs:(, %1, 8)" : "=&r"(value) : "r"(1L) : "memory");
    CHECK_EQUAL(block[1], 30);
    block[2] = (long)seven;
    __asm__ volatile("call *%%gs:16" : "=a"(value)::"memory");
    CHECK_EQUAL(value, 7);
    __asm__ volatile("rdgsbase %0" : "=r"(value));
    CHECK_EQUAL(value, block);
    __asm__ volatile("wrgsbase %1; mov %%gs:0, %0" : "=r"(value) : "r"(block + 1) : "memory");
    CHECK_EQUAL(value, 30);
    CHECK_EQUAL(join_thread(start_thread(gs_base, NULL)), block + 1);
}
