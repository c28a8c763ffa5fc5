/* Starting a process of the engine's own, which never runs the program. */
#ifndef FINEGRIND_ENGINE_LINUX_SPAWN_H
#define FINEGRIND_ENGINE_LINUX_SPAWN_H

#include <stdint.h>
#include <sys/syscall.h>

/* As clone(2) in libc, which would set the program's errno. The process ends when `run` returns. */
static inline long spawn(uint64_t flags, void *stack_top, _Atomic uint32_t *child_tid,
                         void (*run)(void *), void *argument)
{
#if defined(__aarch64__)
    register long result __asm__("x0") = (long)flags;
    register void *x1 __asm__("x1") = stack_top;
    register void *x4 __asm__("x4") = (void *)child_tid;
    register long x8 __asm__("x8") = SYS_clone;
    __asm__ volatile("svc 0; cbnz x0, 1f; mov x0, %5; blr %4; mov x0, 0; mov x8, %6; svc 0; 1:"
                     : "+&r"(result)
                     : "r"(x1), "r"(x4), "r"(x8), "r"(run), "r"(argument), "i"(SYS_exit)
                     : "memory");
#else
    long result = SYS_clone;
    register void *r10 __asm__("r10") = (void *)child_tid;
    __asm__ volatile("syscall; test %%eax, %%eax; jnz 1f; mov %5, %%rdi; call *%4;"
                     "xor %%edi, %%edi; mov %6, %%eax; syscall; 1:"
                     : "+&a"(result)
                     : "D"(flags), "S"(stack_top), "r"(r10), "b"(run), "d"(argument), "i"(SYS_exit)
                     : "rcx", "r11", "cc", "memory");
#endif
    return result;
}

#endif
