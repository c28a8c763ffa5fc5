#include "engine/x86/signal_frame.h"

#include "engine/linux/guest_memory.h"
#include "engine/x86/cpuid.h"

#include <string.h>

enum {
    SOFTWARE_BYTES_OFFSET = 464,
    HEADER_OFFSET = 512,
    HEADER_BYTES = 64,
    FEATURES_LEGACY = 3,
    FEATURE_PKRU = 1 << 9,
    MXCSR_INITIAL = 0x1f80,
    CONTEXT_FLAGS = 7, /* extended state; ss saved; ss restored strictly */
    CODE_SEGMENT = 0x33,
    STACK_SEGMENT = 0x2b,
};

struct frame {
    uint64_t restorer;
    struct kernel_context context;
    siginfo_t info;
};

/* Where each register lies in a sigcontext, in words. */
static const uint8_t register_slots[REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

void signal_frame_read_registers(struct cpu *cpu, const struct sigcontext *machine)
{
    for (int i = 0; i < REGISTER_COUNT; i++)
        cpu->registers[i] = ((const uint64_t *)machine)[register_slots[i]];
}

void signal_frame_note_format(struct thread *thread, const struct kernel_context *context)
{
    struct vector_format *format = &thread->cpu.vector_format;
    memcpy(&format->software, (const char *)context->machine.fpstate + SOFTWARE_BYTES_OFFSET,
           sizeof format->software);
    /* The kernel gives every handler the default protection keys. */
    if (format->software.xstate_bv & FEATURE_PKRU)
        __asm__ volatile("rdpkru" : "=a"(format->handler_keys) : "c"(0) : "rdx");
}

void signal_frame_reset_vectors(const struct thread *thread)
{
    /* The processor may touch the whole area, even for parts that it only resets. */
    static _Alignas(64) union {
        struct _fpstate legacy;
        char bytes[16384];
    } initial;
    const struct vector_format *format = &thread->cpu.vector_format;
    initial.legacy.mxcsr = MXCSR_INITIAL;
    x86_restore_vectors(&initial, format->software.xstate_bv & ~(uint64_t)FEATURE_PKRU);
    if (format->software.xstate_bv & FEATURE_PKRU)
        __asm__ volatile("wrpkru" : : "a"(format->handler_keys), "c"(0), "d"(0));
}

/* Programs size their alternate stacks by the processor that they are shown. So the frame is that
 * processor's, unless the program has used state that it would not hold. */
static struct _fpx_sw_bytes frame_format(const struct vector_format *format)
{
    struct _fpx_sw_bytes software = format->software;
    uint32_t keys = format->handler_keys;
    if (software.xstate_bv & FEATURE_PKRU)
        __asm__ volatile("rdpkru" : "=a"(keys) : "c"(0) : "rdx");
    if (settings.host_cpu || software.xstate_size <= HASWELL_STATE_BYTES ||
        keys != format->handler_keys ||
        cpuid_state_in_use() & software.xstate_bv & ~(uint64_t)(HASWELL_XCR0 | FEATURE_PKRU))
        return software;
    software.xstate_bv &= HASWELL_XCR0;
    software.xstate_size = HASWELL_STATE_BYTES;
    software.extended_size = HASWELL_STATE_BYTES + FP_XSTATE_MAGIC2_SIZE;
    return software;
}

static bool save_vectors(const struct _fpx_sw_bytes *software, uint64_t area)
{
    static const char empty_header[HEADER_BYTES];
    const uint32_t end_mark = FP_XSTATE_MAGIC2;
    uint64_t present = 0;
    if (!guest_write(area + HEADER_OFFSET, empty_header, sizeof empty_header) ||
        x86_save_vectors((void *)area, software->xstate_bv) ||
        !guest_read(&present, area + HEADER_OFFSET, sizeof present))
        return false;
    /* So that a handler's changes to x87 and SSE state take effect. */
    present |= FEATURES_LEGACY;
    return guest_write(area + HEADER_OFFSET, &present, sizeof present) &&
           guest_write(area + SOFTWARE_BYTES_OFFSET, software, sizeof *software) &&
           guest_write(area + software->xstate_size, &end_mark, sizeof end_mark);
}

bool arch_push_signal_frame(struct thread *thread, const struct pending_signal *signal,
                            const struct signal_action *action, struct kernel_context *context,
                            uint64_t top, uint64_t bottom)
{
    struct cpu *cpu = &thread->cpu;
    const struct _fpx_sw_bytes software = frame_format(&cpu->vector_format);
    uint64_t vectors = (top - software.extended_size) & ~(uint64_t)63;
    uint64_t address = ((vectors - sizeof(struct frame)) & ~(uint64_t)15) - sizeof(uint64_t);
    context->flags = CONTEXT_FLAGS;
    context->machine = (struct sigcontext){
        .rip = cpu->pc,
        .eflags = cpu_flags(cpu) |
                  (signal->fault.is_forced && signal->info.si_signo != SIGTRAP ? FLAG_RESUME : 0),
        .cs = CODE_SEGMENT,
        .__pad0 = STACK_SEGMENT,
        .err = signal->fault.error,
        .trapno = signal->fault.trap,
        .oldmask = context->mask,
        .cr2 = signal->fault.address,
        .fpstate = (void *)vectors,
    };
    for (int i = 0; i < REGISTER_COUNT; i++)
        ((uint64_t *)&context->machine)[register_slots[i]] = cpu->registers[i];
    struct frame frame = {action->restorer, *context, signal->info};
    if (!(action->flags & ACTION_HAS_RESTORER) || address <= bottom ||
        !save_vectors(&software, vectors) || !guest_write(address, &frame, sizeof frame))
        return false;

    signal_frame_reset_vectors(thread);
    cpu->registers[RDI] = (uint64_t)signal->info.si_signo;
    cpu->registers[RSI] = address + offsetof(struct frame, info);
    cpu->registers[RDX] = address + offsetof(struct frame, context);
    cpu->registers[RAX] = 0;
    cpu->registers[RSP] = address;
    cpu->pc = action->handler;
    cpu_set_flags(cpu, cpu->flags & ~(uint64_t)FLAG_DIRECTION);
    return true;
}

bool arch_read_signal_frame(const struct thread *thread, struct kernel_context *context)
{
    return guest_read(context, thread->cpu.registers[RSP], sizeof *context);
}

bool arch_restore_signal_frame(struct thread *thread, const struct kernel_context *context)
{
    struct cpu *cpu = &thread->cpu;
    signal_frame_read_registers(cpu, &context->machine);
    cpu->pc = context->machine.rip;
    cpu_set_flags(cpu, context->machine.eflags);
    const char *vectors = (const char *)context->machine.fpstate;
    struct _fpx_sw_bytes software;
    if (!vectors) {
        signal_frame_reset_vectors(thread);
        return true;
    }
    if (!guest_read(&software, (uint64_t)vectors + SOFTWARE_BYTES_OFFSET, sizeof software))
        return false;
    /* What the frame does not hold goes back to its first state. */
    uint64_t all = cpu->vector_format.software.xstate_bv;
    uint64_t held = software.magic1 == FP_XSTATE_MAGIC1 ? software.xstate_bv & all : 0;
    if (held != all)
        signal_frame_reset_vectors(thread);
    return !(software.magic1 == FP_XSTATE_MAGIC1 ? x86_restore_vectors(vectors, held)
                                                 : x86_restore_legacy_vectors(vectors));
}
