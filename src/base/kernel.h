/* Raw system calls. Code that runs inside the profiled process cannot use libc: its thread-local
 * storage, locks and vector registers belong to the program. A failure is a negative errno. */
#ifndef FINEGRIND_BASE_KERNEL_H
#define FINEGRIND_BASE_KERNEL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

enum {
    PAGE_BYTES = 4096
};

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                               \
    kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* KERNEL(SYS_close, fd): up to six arguments, integers or pointers. */
#define KERNEL(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool kernel_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

static inline uint64_t page_down(uint64_t address)
{
    return address & ~(uint64_t)(PAGE_BYTES - 1);
}

static inline uint64_t page_up(uint64_t address)
{
    return page_down(address + PAGE_BYTES - 1);
}

#endif
