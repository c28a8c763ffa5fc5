/* After syscall, rcx holds the next pc and r11 the flags; the arguments are untouched. */
#include "../guest.h"

static void check_call(long number)
{
    register long r11 __asm__("r11"), r10 __asm__("r10") = 8, r8 __asm__("r8") = 5,
                                          r9 __asm__("r9") = 6;
    long rcx, next, flags, rdi = 0, rsi = 0, rdx = 0;
    __asm__ volatile("stc; pushf; pop %[flags]; syscall; 1: lea 1b(%%rip), %[next]"
                     : "+a"(number), "=&c"(rcx),
                       "=&r"(r11), [next] "=r"(next), [flags] "=&r"(flags), "+D"(rdi), "+S"(rsi),
                       "+d"(rdx), "+r"(r10), "+r"(r8), "+r"(r9)
                     :
                     : "memory");
    long saved_flags = r11, later_arguments = r10 * 100 + r8 * 10 + r9;
    CHECK_EQUAL(rcx, next);
    CHECK_EQUAL(saved_flags, flags);
    CHECK_EQUAL(rdi | rsi | rdx, 0);
    CHECK_EQUAL(later_arguments, 856);
}

int main(void)
{
    check_call(SYS_getpid);
    check_call(SYS_brk);
    check_call(SYS_rt_sigprocmask);
    check_call(SYS_mmap);
    check_call(1000);
}
