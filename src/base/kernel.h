/* Raw system calls. Code that runs inside the profiled process cannot use libc: its thread-local
 * storage, locks and vector registers belong to the program. A failure is a negative errno. */
#ifndef FINEGRIND_BASE_KERNEL_H
#define FINEGRIND_BASE_KERNEL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#if defined(__aarch64__)

/* Whoever uses this defines it, and sets it from AT_PAGESZ. */
extern uint64_t kernel_page_bytes;
#define PAGE_BYTES kernel_page_bytes

enum {
    LARGEST_PAGE_BYTES = 64 << 10
};

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

/* For a loop that waits for another processor. */
static inline void spin_gently(void)
{
    __asm__ volatile("yield");
}

#else

enum {
    PAGE_BYTES = 4096,
    LARGEST_PAGE_BYTES = PAGE_BYTES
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

static inline void spin_gently(void)
{
    __builtin_ia32_pause();
}

#endif

#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                               \
    kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* KERNEL(SYS_close, fd): up to six arguments, integers or pointers. */
#define KERNEL(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool kernel_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

static inline uint64_t kernel_nanoseconds(clockid_t clock)
{
    struct timespec now = {0};
    KERNEL(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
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
