#include "sampler/tracee.h"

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

/* Where ptrace puts each DWARF register. */
static const uint8_t places[] = {
    WORD_OF(rax), WORD_OF(rdx), WORD_OF(rcx), WORD_OF(rbx), WORD_OF(rsi), WORD_OF(rdi),
    WORD_OF(rbp), WORD_OF(rsp), WORD_OF(r8),  WORD_OF(r9),  WORD_OF(r10), WORD_OF(r11),
    WORD_OF(r12), WORD_OF(r13), WORD_OF(r14), WORD_OF(r15), WORD_OF(rip),
};

#define PLACE(number) places[number]

void tracee_restart_interrupted_call(pid_t thread)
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

/* On ARM ptrace has DWARF's order. It adds the status word, and in 32 bits the first argument. */
enum {
    PTRACE_WORDS = sizeof(long) == 8 ? 33 + 1 : 16 + 2
};

#define PLACE(number) (number)

void tracee_restart_interrupted_call(pid_t thread)
{
    (void)thread;
}

#endif

struct registers tracee_registers(pid_t thread)
{
    struct registers registers = {0};
    unsigned long words[PTRACE_WORDS];
    struct iovec buffer = {words, sizeof words};
    if (ptrace(PTRACE_GETREGSET, thread, (long)NT_PRSTATUS, &buffer) == 0 &&
        buffer.iov_len == sizeof words)
        for (unsigned number = 0; number <= processor_of_host()->pc; number++)
            registers_set(&registers, number, words[PLACE(number)]);
    return registers;
}
