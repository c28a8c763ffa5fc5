/* The guest's processor state. Also included by assembly.
 *
 * Translated code keeps every guest register in the real one, but for those that compilers use
 * least, whose values always live in `registers`:
 *   x18       points here, in the engine's C code too;
 *   x17, x16  scratch;
 *   x15       the current node of the call tree;
 *   x14       the end of the log; in a run without one it is the guest's.
 * Generated code never changes the flags, and the engine never touches vector registers. */
#ifndef FINEGRIND_ENGINE_AARCH64_CPU_H
#define FINEGRIND_ENGINE_AARCH64_CPU_H

#define CPU_REGISTERS 0
#define CPU_FLAGS 256
#define CPU_NODE 264
#define CPU_X14_PLACE 272
#define CPU_ENGINE_STACK 280
#define CPU_RESUME 288
#define CPU_LINK 296
#define CPU_ATTENTION 300
#define CPU_PENDING_SIGNALS 304
#define CPU_SVE_LENGTH 308
#define CPU_SVE 400
#define THREAD_BYTES 65536

#define LINK_NONE 0
#define SYSCALL_NOT_MADE (-513) /* in the kernel's private range, so no result */

#ifndef __ASSEMBLER__

#include "arm/a64.h"

#include <linux/audit.h>
#include <signal.h>
#include <stddef.h>

#define ARCH_PLATFORM "aarch64"
#define ARCH_AUDIT AUDIT_ARCH_AARCH64

enum {
    ARCH_RED_ZONE_BYTES = 0,
    ARCH_LEAST_SIGNAL_STACK_BYTES = 5120,
    ARCH_LOCALS_START = 16, /* of thread-local variables, from the thread pointer */
    ARCH_CLONE_TLS = 3,
    ARCH_CLONE_CHILD_TID = 4
};

enum {
    LOG = 14,
    NODE = 15,
    SCRATCH = 16,
    SECOND_SCRATCH = 17,
    THREAD = 18,
    FRAME_POINTER = 29,
    REGISTER_COUNT = 32 /* with sp */
};

enum {
    SVE_LONGEST_BYTES = 64, /* of a register: no more fits in a plain signal frame */
    SVE_STATE_BYTES = 32 * SVE_LONGEST_BYTES + 17 * SVE_LONGEST_BYTES / 8
};

enum {
    CODE_CACHE_BYTES = 128 << 20 /* what a `b` reaches */
};

/* Where a guest instruction's code begins. */
struct mark {
    uint16_t offset;
};

#define FLAGS_ARITHMETIC 0xf0000000U

struct kernel_context {
    uint64_t flags, link;
    stack_t stack;
    uint64_t mask, unused[15];
    struct sigcontext machine;
};

struct guest_list {
    uint64_t stack_area, integers_end, floats_end;
    int32_t integer_offset, float_offset; /* negative while registers are left */
};

struct cpu {
    uint64_t registers[REGISTER_COUNT];
    uint64_t flags;
    uint64_t node;
    uint64_t *x14_place; /* `log`, or the guest's */
    uint64_t engine_stack;
    const uint8_t *resume;
    uint32_t link;               /* by which the thread left the code cache */
    volatile uint32_t attention; /* set by signal handlers: do not resume yet */
    volatile uint32_t pending_signals;
    uint32_t sve_length; /* of a register in `sve`, or 0 if that holds nothing */

    struct thread *self;
    uint64_t pc;
    uint64_t target; /* of an indirect branch */
    uint64_t log;
    uint64_t old_stack_pointer;
    void (*entry)(void);
    uint32_t displaced; /* the registers that are not where this header says; see rewrite.h */
    uint32_t step_count;
    uint64_t step_origin;                         /* see step.h */
    uint64_t reserved_address, reserved_value[2]; /* see exclusive.h */
    /* A system call discards what SVE adds to the vector registers, even one of the engine's. */
    _Alignas(16) uint8_t sve[SVE_STATE_BYTES];
    _Alignas(16) uint8_t sve_copy[SVE_LONGEST_BYTES]; /* of one register, for the log */
};

_Static_assert(offsetof(struct cpu, registers) == CPU_REGISTERS &&
                   offsetof(struct cpu, flags) == CPU_FLAGS &&
                   offsetof(struct cpu, node) == CPU_NODE &&
                   offsetof(struct cpu, x14_place) == CPU_X14_PLACE &&
                   offsetof(struct cpu, engine_stack) == CPU_ENGINE_STACK &&
                   offsetof(struct cpu, resume) == CPU_RESUME &&
                   offsetof(struct cpu, link) == CPU_LINK &&
                   offsetof(struct cpu, attention) == CPU_ATTENTION &&
                   offsetof(struct cpu, pending_signals) == CPU_PENDING_SIGNALS &&
                   offsetof(struct cpu, sve_length) == CPU_SVE_LENGTH &&
                   offsetof(struct cpu, sve) == CPU_SVE,
               "switch.S must agree with struct cpu");

static inline struct thread *cpu_current_thread(void)
{
    struct thread *thread;
    __asm__ volatile("mov %0, x18" : "=r"(thread));
    return thread;
}

static inline uint64_t cpu_stack_pointer(const struct cpu *cpu)
{
    return cpu->registers[A64_SP];
}

static inline void cpu_set_stack_pointer(struct cpu *cpu, uint64_t value)
{
    cpu->registers[A64_SP] = value;
}

static inline uint64_t cpu_call_arguments(const struct cpu *cpu, uint64_t arguments[6])
{
    __builtin_memcpy(arguments, cpu->registers, 6 * sizeof *arguments);
    return cpu->registers[A64_SP];
}

static inline uint64_t cpu_call_result(const struct cpu *cpu)
{
    return cpu->registers[0];
}

/* The processor ignores the top byte of an address. */
static inline uint64_t without_tag(uint64_t address)
{
    return (uint64_t)((int64_t)(address << 8) >> 8);
}

/* A bit for each register that translated code takes. */
extern uint32_t a64_stolen;

/* The routines of switch.S. */

/* Once this is set, they keep SVE's state while a thread is outside the code cache. */
extern bool a64_keeps_sve;

/* From generated code, with the link in w16. */
void a64_enter(void);

/* Calls dispatch on the thread's own stack, with `cpu` complete, and resumes the guest. */
_Noreturn void a64_dispatch(void);

/* From the last look at `attention` to the jump into the code cache. `cpu` is still complete. */
extern const uint8_t a64_resume_begin[], a64_resume_end[];

/* Within arch_guarded_syscall. */
extern const uint8_t a64_syscall_begin[], a64_syscall_instruction[], a64_syscall_abandon[];

/* Between these lies arch_copy, which goes on at the second after a fault. */
extern const uint8_t a64_access_begin[], a64_access_failed[];

void a64_save_vectors(struct fpsimd_context *record);
void a64_restore_vectors(const struct fpsimd_context *record);

#endif
#endif
