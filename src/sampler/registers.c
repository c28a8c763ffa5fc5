#include "sampler/registers.h"

#include <elf.h>
#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#if defined(__x86_64__)

enum {
    PTRACE_WORDS = sizeof(struct user_regs_struct) / sizeof(long)
};

#define WORD_OF(name) offsetof(struct user_regs_struct, name) / sizeof(long)

/* Where perf and ptrace put each DWARF register. */
static const struct {
    uint8_t perf, ptrace;
} places[REGISTER_COUNT] = {
    {0, WORD_OF(rax)},  {3, WORD_OF(rdx)},  {2, WORD_OF(rcx)},  {1, WORD_OF(rbx)},
    {4, WORD_OF(rsi)},  {5, WORD_OF(rdi)},  {6, WORD_OF(rbp)},  {7, WORD_OF(rsp)},
    {9, WORD_OF(r8)},   {10, WORD_OF(r9)},  {11, WORD_OF(r10)}, {12, WORD_OF(r11)},
    {13, WORD_OF(r12)}, {14, WORD_OF(r13)}, {15, WORD_OF(r14)}, {16, WORD_OF(r15)},
    {8, WORD_OF(rip)},
};

#define PERF_PLACE(number) places[number].perf
#define PTRACE_PLACE(number) places[number].ptrace

void registers_restart_interrupted_call(pid_t thread)
{
    enum {
        RESTART_UNLESS_HANDLED = 514 /* the kernel's ERESTARTNOHAND */
    };
    struct user_regs_struct state;
    /* close has given up its descriptor even when it fails. */
    if (ptrace(PTRACE_GETREGS, thread, NULL, &state) == 0 && (long)state.orig_rax >= 0 &&
        (long)state.rax == -EINTR && state.orig_rax != SYS_close)
        ptrace(PTRACE_POKEUSER, thread, offsetof(struct user_regs_struct, rax),
               (long)-RESTART_UNLESS_HANDLED);
}

#else

/* On ARM all three agree. ptrace adds the status word, and in 32 bits the call's first argument. */
enum {
    PTRACE_WORDS = REGISTER_COUNT + (sizeof(long) == 8 ? 1 : 2)
};

#define PERF_PLACE(number) (number)
#define PTRACE_PLACE(number) (number)

void registers_restart_interrupted_call(pid_t thread)
{
    (void)thread;
}

#endif

struct registers registers_from_perf(const uint64_t *values)
{
    struct registers registers = {0};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        registers_set(&registers, number, values[PERF_PLACE(number)]);
    return registers;
}

struct registers registers_of_tracee(pid_t thread)
{
    struct registers registers = {0};
    unsigned long words[PTRACE_WORDS];
    struct iovec buffer = {words, sizeof words};
    if (ptrace(PTRACE_GETREGSET, thread, (long)NT_PRSTATUS, &buffer) == 0 &&
        buffer.iov_len == sizeof words)
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            registers_set(&registers, number, words[PTRACE_PLACE(number)]);
    return registers;
}
