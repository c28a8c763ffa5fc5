/* The small parts of arch.h: which register holds what. */
#include "engine/arch.h"

#include "collector/nodes.h"
#include "engine/code_cache.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/syscalls.h"
#include "engine/x86/cpuid.h"
#include "engine/x86/decode.h"
#include "engine/x86/signal_frame.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/user.h>

enum {
    ARCH_SHADOW_STACK_CALLS = 0x5000,
    INTEGER_REGISTER_BYTES = 48, /* in a va_list's register area */
    ALL_REGISTER_BYTES = 176,
};

void arch_init(void)
{
    cpuid_check_host();
    decode_init(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE);
}

/* Programs ask cpuid instead. */
uint64_t arch_show_auxv(uint64_t type, uint64_t value)
{
    (void)type;
    return value;
}

void arch_init_cpu(struct cpu *cpu)
{
    cpu->flags = FLAGS_INITIAL;
    cpu->arcs = session->arcs;
    cpu->entries[ENTRY_DIRECT] = x86_enter_direct;
    cpu->entries[ENTRY_INDIRECT] = x86_enter_indirect;
    cpu->entries[ENTRY_CALLEE] = x86_enter_callee;
}

void arch_inherit(struct cpu *child, const struct cpu *parent)
{
    memcpy(child->registers, parent->registers, sizeof child->registers);
    child->pc = parent->pc;
    child->flags = parent->flags;
    child->fs_base = parent->fs_base;
    child->gs_base = parent->gs_base;
    child->vector_format = parent->vector_format;
}

void arch_set_thread_pointer(struct cpu *cpu, uint64_t value)
{
    cpu->fs_base = value;
}

uint64_t arch_thread_pointer(const struct cpu *cpu)
{
    return cpu->fs_base;
}

/* gVisor refuses the system call, or ignores it, and does not say that it allows the instruction.
 */
void arch_adopt(struct thread *thread)
{
    uint64_t base = (uint64_t)thread + THREAD_BYTES, found = 0;
    KERNEL(SYS_arch_prctl, ARCH_SET_GS, base);
    KERNEL(SYS_arch_prctl, ARCH_GET_GS, &found);
    if (found == base)
        return;
    if (!cpuid_can_write_gs())
        session_fail(
            "this system does not let a program set its GS register; use `finegrind sample`");
    __asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
}

void arch_start(struct thread *thread)
{
    signal_frame_reset_vectors(thread);
    KERNEL(SYS_arch_prctl, ARCH_SET_FS, 0);
    x86_dispatch();
}

uint64_t arch_next_argument(struct guest_list *list, bool is_double)
{
    uint32_t *offset = is_double ? &list->float_offset : &list->integer_offset;
    uint64_t value = 0;
    if (*offset < (is_double ? ALL_REGISTER_BYTES : INTEGER_REGISTER_BYTES)) {
        guest_read(&value, list->register_area + *offset, sizeof value);
        *offset += is_double ? 16 : 8;
    } else {
        guest_read(&value, list->stack_area, sizeof value);
        list->stack_area += sizeof value;
    }
    return value;
}

uint64_t arch_client_request(const struct cpu *cpu)
{
    return cpu->registers[RAX];
}

uint64_t *arch_client_result(struct cpu *cpu)
{
    return &cpu->registers[RDX];
}

void arch_show_registers(const struct cpu *cpu, uint64_t address, size_t bytes)
{
    struct user_regs_struct shown = {0};
    bytes = bytes < sizeof shown ? bytes : sizeof shown;
    guest_read(&shown, address, bytes);
    unsigned long long *const places[REGISTER_COUNT] = {
        &shown.rax, &shown.rcx, &shown.rdx, &shown.rbx, &shown.rsp, &shown.rbp,
        &shown.rsi, &shown.rdi, &shown.r8,  &shown.r9,  &shown.r10, &shown.r11,
        &shown.r12, &shown.r13, &shown.r14, &shown.r15};
    for (int i = 0; i < REGISTER_COUNT; i++)
        *places[i] = cpu->registers[i];
    shown.rip = cpu->pc;
    shown.eflags = cpu_flags(cpu);
    shown.gs_base = cpu->gs_base;
    guest_write(address, &shown, bytes);
}

void arch_begin_syscall(struct cpu *cpu, struct call *call)
{
    static const uint8_t argument_registers[] = {RDI, RSI, RDX, R10, R8, R9};
    call->number = (int)cpu->registers[RAX];
    for (size_t i = 0; i < sizeof argument_registers; i++)
        call->arguments[i] = cpu->registers[argument_registers[i]];
    cpu->registers[RCX] = cpu->pc;
    cpu->registers[R11] = cpu_flags(cpu);
}

void arch_set_result(struct cpu *cpu, long result)
{
    cpu->registers[RAX] = (uint64_t)result;
}

static long arch_prctl(struct cpu *cpu, int request, uint64_t value)
{
    if (request == ARCH_GET_GS)
        return guest_write(value, &cpu->gs_base, sizeof cpu->gs_base) ? 0 : -EFAULT;
    if ((request & ~0xff) == ARCH_SHADOW_STACK_CALLS)
        return -EINVAL;
    if (request == ARCH_SET_GS) {
        if (value >> 47)
            return -EPERM;
        cpu->gs_base = value;
        return 0;
    }
    long result = KERNEL(SYS_arch_prctl, request, value);
    if (request == ARCH_SET_FS && !result)
        cpu->fs_base = value;
    return result;
}

bool arch_own_syscall(struct call *call, long *result)
{
    if (call->number != SYS_arch_prctl)
        return false;
    *result = arch_prctl(&call->thread->cpu, (int)call->arguments[0], call->arguments[1]);
    return true;
}

uint64_t arch_signal_context(uint64_t stack_pointer, bool has_returned)
{
    return stack_pointer + (has_returned ? 0 : sizeof(uint64_t));
}

bool arch_has_faked_call(const struct cpu *cpu, uint64_t pc, uint64_t stack_pointer)
{
    return cpu->registers[RSP] == stack_pointer - sizeof(uint64_t) &&
           arch_return_address(cpu) == pc;
}

void arch_start_cache(void)
{
}

void arch_leave_code(struct thread *thread)
{
    struct cpu *cpu = &thread->cpu;
    /* The program may have set its trap flag just before it left. */
    cpu->traps |= (cpu->flags & FLAG_TRAP) != 0;
    cpu->flags &= ~(uint64_t)FLAG_TRAP;
    thread->track.node = node_of_handle(cpu->own_r10);
    if (settings.site_counters)
        thread->log_cursor = (uint64_t *)cpu->own_r9;
    else
        cpu->registers[R9] = cpu->own_r9;
}

void arch_resume(struct thread *thread, const uint8_t *code, uint8_t held)
{
    struct cpu *cpu = &thread->cpu;
    cpu->resume = code;
    cpu->own_r11 = cpu->registers[held];
    cpu->flags = cpu_flags(cpu);
    cpu->awaits_first_step = cpu->traps;
    cpu->own_r10 = node_handle(thread->track.node);
    cpu->own_r9 = settings.site_counters ? (uint64_t)thread->log_cursor : cpu->registers[R9];
}

bool arch_is_stepping(const struct cpu *cpu)
{
    return cpu->traps || cpu->owes_step;
}

bool arch_can_call(const struct cpu *cpu)
{
    return guest_write(cpu->registers[RSP] - sizeof cpu->pc, &cpu->pc, sizeof cpu->pc);
}

void arch_complete_call(struct cpu *cpu, uint64_t return_address)
{
    cpu->registers[RSP] -= sizeof return_address;
    guest_write(cpu->registers[RSP], &return_address, sizeof return_address);
}

bool arch_return_target(const struct cpu *cpu, const struct link *link, uint64_t *target)
{
    (void)link;
    return guest_read(target, cpu->registers[RSP], sizeof *target);
}

uint64_t arch_complete_return(struct cpu *cpu, const struct link *link)
{
    uint64_t before_call = cpu->registers[RSP] + sizeof(uint64_t);
    cpu->registers[RSP] = before_call + (link->kind == LINK_RETURN ? link->target : 0);
    return before_call;
}

uint64_t arch_return_address(const struct cpu *cpu)
{
    uint64_t address = 0;
    return guest_read(&address, cpu->registers[RSP], sizeof address) ? address : 0;
}
