/* The program may move its FS base, with or without a syscall, and handlers see the new one. */
#include "../guest.h"

#include <asm/prctl.h>

static long blocks[2][64] = {{11}, {22}};
static volatile long seen_in_handler;

static inline long through_fs(void)
{
    long value;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(value));
    return value;
}

static void handler(int number, siginfo_t *info, void *context)
{
    seen_in_handler = through_fs();
}

int main(void)
{
    long original, reported;
    require(cpu_has(" fsgsbase "));
    on_signal(SIGTRAP, handler, 0);
    syscall(SYS_arch_prctl, ARCH_GET_FS, &original);
    syscall(SYS_arch_prctl, ARCH_SET_FS, blocks[0]);
    long first = through_fs();
    __asm__ volatile("wrfsbase %0; int3" ::"r"(blocks[1]) : "memory");
    syscall(SYS_arch_prctl, ARCH_GET_FS, &reported);
    syscall(SYS_arch_prctl, ARCH_SET_FS, original);
    CHECK_EQUAL(original, pthread_self());
    CHECK_EQUAL(first, 11);
    CHECK_EQUAL(seen_in_handler, 22);
    CHECK_EQUAL(reported, blocks[1]);
}
