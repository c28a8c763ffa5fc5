/* The guest's processor state, at the start of its thread. GS points THREAD_BYTES further on, at
 * the shadow. Also included by assembly.
 *
 * Translated code keeps every guest register in the real one, but for those that it takes:
 *   r11  scratch;
 *   r10  the handle of the running function's node;
 *   r9   the end of the log, if the run has sites.
 * The guest's values for them live in `registers`. The engine never touches vector registers. */
#ifndef FINEGRIND_ENGINE_X86_CPU_H
#define FINEGRIND_ENGINE_X86_CPU_H

#define CPU_SELF 0
#define CPU_SPILL 8
#define CPU_TARGET 16
#define CPU_LINK 24
#define CPU_ATTENTION 28
#define CPU_REGISTERS 32
#define CPU_FLAGS 160
#define CPU_OWN_R9 168
#define CPU_OWN_R10 176
#define CPU_OWN_R11 184
#define CPU_ENGINE_STACK 192
#define CPU_RESUME 200
#define CPU_PENDING_SIGNALS 208
#define THREAD_BYTES 65536

#define LINK_NONE 0
#define SYSCALL_NOT_MADE (-513) /* in the kernel's private range, so no result */

#ifndef __ASSEMBLER__

#include "collector/x86/registers.h"

#include <linux/audit.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARCH_PLATFORM "x86_64"
#define ARCH_AUDIT AUDIT_ARCH_X86_64

enum {
    ARCH_RED_ZONE_BYTES = 128,
    ARCH_LEAST_SIGNAL_STACK_BYTES = 2048,
    ARCH_LOCALS_START = 0, /* thread-local variables end at the thread pointer */
    ARCH_CLONE_CHILD_TID = 3,
    ARCH_CLONE_TLS = 4
};

/* Shorter than libc's ucontext. */
struct kernel_context {
    uint64_t flags, link;
    stack_t stack;
    struct sigcontext machine;
    uint64_t mask;
};

struct guest_list {
    uint32_t integer_offset, float_offset;
    uint64_t stack_area, register_area;
};

/* How the kernel lays out vector state in a signal frame. */
struct vector_format {
    struct _fpx_sw_bytes software;
    uint32_t handler_keys;
};

enum {
    FLAG_CARRY = 1 << 0,
    FLAG_ADJUST = 1 << 4,
    FLAG_TRAP = 1 << 8,
    FLAG_DIRECTION = 1 << 10,
    FLAG_RESUME = 1 << 16,
    FLAG_ALIGNMENT = 1 << 18,
    FLAGS_ARITHMETIC = 0x8d5,
    FLAGS_INITIAL = 0x202,
};

enum {
    TRAP_DEBUG = 1,
    TRAP_INVALID_OPCODE = 6,
    TRAP_PAGE_FAULT = 14,
    FETCH_BY_USER = 0x14
};

enum {
    CODE_CACHE_BYTES = 256 << 20,
    MARK_SPILLED_MASK = 0x0f, /* the register, plus one, whose value is in cpu.spill */
    MARK_R9_SAVED = 0x10,     /* r9 is the guest's, and ours is in cpu.own_r9 */
    MARK_R10_SAVED = 0x20,    /* likewise */
    MARK_REPEAT = 0x40,       /* a native `rep`, during which r11 holds the first count */
};

/* Where a guest instruction's code begins, and the state while that instruction itself runs. At
 * the beginning every guest register is in its usual place. */
struct mark {
    uint16_t offset;
    uint16_t state : 7;
    uint16_t repeat_offset : 9; /* of the `rep` itself, from `offset` */
};

/* The ways from generated code into the engine; see switch.S. */
enum engine_entry {
    ENTRY_DIRECT,
    ENTRY_INDIRECT,
    ENTRY_CALLEE,
    ENTRY_COUNT
};

struct cpu {
    struct thread *self;
    uint64_t spill;              /* a guest register that generated code has borrowed, mostly rcx */
    uint64_t target;             /* of an indirect branch */
    uint32_t link;               /* by which the thread left the code cache */
    volatile uint32_t attention; /* set by signal handlers: do not resume yet */
    uint64_t registers[REGISTER_COUNT];
    uint64_t flags;
    uint64_t own_r9, own_r10, own_r11; /* the real registers */
    uint64_t engine_stack;
    const uint8_t *resume;
    volatile uint32_t pending_signals;
    bool traps; /* the guest's trap flag, which `flags` holds only while resuming */
    uint64_t pc;
    uint64_t fs_base, gs_base; /* fs_base is kept only for simulation */
    uint64_t old_stack_pointer;
    void (*entries[ENTRY_COUNT])(void);
    const void *arcs;   /* the session's, which lie elsewhere in each run */
    uint64_t temporary; /* for sequences that cannot fault */
    uint8_t vector[64], vector_mask[32];
    struct vector_format vector_format;
    bool stepping;                     /* the engine has set the trap flag, to reach a mark */
    bool awaits_first_step, owes_step; /* while the guest's own trap flag is set */
    bool owes_alignment_check;         /* the guest's flag is off for one instruction of ours */
    uint64_t pc_before_last_round;     /* where the latest step stopped, if rcx was 1 there */
};

_Static_assert(offsetof(struct cpu, spill) == CPU_SPILL &&
                   offsetof(struct cpu, target) == CPU_TARGET &&
                   offsetof(struct cpu, link) == CPU_LINK &&
                   offsetof(struct cpu, attention) == CPU_ATTENTION &&
                   offsetof(struct cpu, registers) == CPU_REGISTERS &&
                   offsetof(struct cpu, flags) == CPU_FLAGS &&
                   offsetof(struct cpu, own_r9) == CPU_OWN_R9 &&
                   offsetof(struct cpu, own_r10) == CPU_OWN_R10 &&
                   offsetof(struct cpu, own_r11) == CPU_OWN_R11 &&
                   offsetof(struct cpu, engine_stack) == CPU_ENGINE_STACK &&
                   offsetof(struct cpu, resume) == CPU_RESUME &&
                   offsetof(struct cpu, pending_signals) == CPU_PENDING_SIGNALS,
               "switch.S must agree with struct cpu");

static inline struct thread *cpu_current_thread(void)
{
    struct thread *thread;
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(thread) : "i"(CPU_SELF - THREAD_BYTES));
    return thread;
}

static inline uint64_t cpu_stack_pointer(const struct cpu *cpu)
{
    return cpu->registers[RSP];
}

static inline void cpu_set_stack_pointer(struct cpu *cpu, uint64_t value)
{
    cpu->registers[RSP] = value;
}

static inline uint64_t cpu_call_arguments(const struct cpu *cpu, uint64_t arguments[6])
{
    static const uint8_t registers[] = {RDI, RSI, RDX, RCX, R8, R9};
#pragma GCC unroll 6
    for (size_t i = 0; i < sizeof registers; i++)
        arguments[i] = cpu->registers[registers[i]];
    return cpu->registers[RSP] + sizeof(uint64_t);
}

static inline uint64_t cpu_call_result(const struct cpu *cpu)
{
    return cpu->registers[RAX];
}

static inline uint64_t cpu_flags(const struct cpu *cpu)
{
    return cpu->flags | (cpu->traps ? FLAG_TRAP : 0);
}

/* Takes those that a program may change. */
static inline void cpu_set_flags(struct cpu *cpu, uint64_t flags)
{
    const uint64_t kept = FLAGS_ARITHMETIC | FLAG_DIRECTION | FLAG_ALIGNMENT;
    cpu->flags = (cpu->flags & ~kept) | (flags & kept);
    cpu->traps = flags & FLAG_TRAP;
}

/* The routines of switch.S. */

void x86_enter_direct(void);
void x86_enter_indirect(void);
void x86_enter_callee(void);

/* Calls dispatch on the thread's own stack, with `cpu` complete, and resumes the guest. */
_Noreturn void x86_dispatch(void);

/* Where the program's flags are in place; then from the last look at `attention` to the jump into
 * the code cache. */
extern const uint8_t x86_restore[], x86_resume_begin[], x86_resume_end[];

/* Within arch_guarded_syscall. */
extern const uint8_t x86_syscall_begin[], x86_syscall_instruction[], x86_syscall_abandon[];

/* Like arch_copy, these may fault on guest memory: the handler then goes on at x86_access_failed.
 * They return 0, or something else after a fault. */
size_t x86_save_vectors(void *area, uint64_t features);
size_t x86_restore_vectors(const void *area, uint64_t features);
size_t x86_restore_legacy_vectors(const void *area);
extern const uint8_t x86_access_begin[], x86_access_failed[];

#endif
#endif
