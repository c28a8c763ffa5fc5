/* The instructions that the engine does itself, and what happens where there is none. */
#include "base/kernel.h"
#include "collector/callstack.h"
#include "collector/format.h"
#include "engine/exits.h"
#include "engine/interruption.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/regions.h"
#include "engine/linux/repeatable.h"
#include "engine/linux/syscalls.h"
#include "engine/x86/cpuid.h"
#include "engine/x86/decode.h"
#include "engine/x86/scan.h"

#include <asm/prctl.h>
#include <errno.h>
#include <signal.h>

#define VSYSCALL_PAGE 0xffffffffff600000ULL

enum {
    CODE_SEGMENT_64 = 0x33,
    VSYSCALL_SPACING = 0x400,
    TICKS_PER_NANOSECOND = 3
};

static _Noreturn void refuse(struct thread *thread, const struct form *form, const char *reason)
{
    char name[64];
    format_text(name, sizeof name, "`%s`", form->mnemonic);
    thread->cpu.pc -= form->length;
    interruption_refuse(thread, name, form->length, reason, NULL);
}

static void set_result(struct cpu *cpu, const struct form *form, uint64_t value)
{
    cpu->registers[form->operand_register] = form->is_wide ? value : (uint32_t)value;
}

static uint64_t operand(const struct cpu *cpu, const struct form *form)
{
    uint64_t value = cpu->registers[form->operand_register];
    return form->is_wide ? value : (uint32_t)value;
}

static void return_far(struct thread *thread, const struct form *form)
{
    struct cpu *cpu = &thread->cpu;
    struct {
        uint64_t pc, segment, flags, stack_pointer;
    } popped;
    bool from_interrupt = form->kind == FORM_INTERRUPT_RETURN;
    size_t bytes = from_interrupt ? sizeof popped : 2 * sizeof(uint64_t);
    if (!guest_read(&popped, cpu->registers[RSP], bytes) || form->immediate_bytes ||
        (uint16_t)popped.segment != CODE_SEGMENT_64)
        refuse(thread, form, "only 64-bit code can be translated");
    cpu->pc = popped.pc;
    cpu->registers[RSP] = from_interrupt ? popped.stack_pointer : cpu->registers[RSP] + bytes;
    if (from_interrupt)
        cpu_set_flags(cpu, popped.flags);
}

/* A transaction may always abort, and every user has a path for that. */
static void abort_transaction(struct cpu *cpu, const struct form *form, const uint8_t *bytes)
{
    cpu->pc += (uint64_t)form_immediate(form, bytes);
    cpu->registers[RAX] = 0;
}

/* Calls of the 32-bit table that only read, write or end. */
static void syscall_32(struct thread *thread, const struct form *form)
{
    static const struct {
        uint16_t number_32, number;
    } known[] = {{1, SYS_exit},     {3, SYS_read},     {4, SYS_write},
                 {5, SYS_open},     {6, SYS_close},    {20, SYS_getpid},
                 {24, SYS_getuid},  {64, SYS_getppid}, {158, SYS_sched_yield},
                 {199, SYS_getuid}, {224, SYS_gettid}, {252, SYS_exit_group}};
    uint64_t *registers = thread->cpu.registers;
    for (size_t i = 0; i < sizeof known / sizeof known[0]; i++) {
        if (known[i].number_32 != (uint32_t)registers[RAX])
            continue;
        struct call call = {
            thread,
            known[i].number,
            {(uint32_t)registers[RBX], (uint32_t)registers[RCX], (uint32_t)registers[RDX]}};
        long result = syscalls_make(&call);
        if (result == SYSCALL_NOT_MADE)
            thread->cpu.pc -= form->length;
        else
            registers[RAX] = (uint64_t)result;
        return;
    }
    refuse(thread, form, "this 32-bit system call is not translated");
}

enum emulation arch_emulation_of(const struct link *link)
{
    return link->target == FORM_SYSCALL          ? EMULATE_SYSCALL
           : link->target == FORM_CLIENT_REQUEST ? EMULATE_CLIENT_REQUEST
                                                 : EMULATE_OTHER;
}

void arch_emulate(struct thread *thread, const struct link *link)
{
    struct cpu *cpu = &thread->cpu;
    uint8_t bytes[32] = {0};
    uint64_t pc = exits_transfer(link, 0).site.address;
    struct decoding found = decode(bytes, guest_read_some(bytes, pc, cpu->pc - pc));
    const struct form *form = found.form;
    /* Another thread has changed the instruction just now. */
    if (found.result != FORM_DECODED || form->kind != link->target) {
        cpu->pc = pc;
        return;
    }
    switch (form->kind) {
    case FORM_CPUID:
        cpuid_emulate(cpu);
        break;
    case FORM_XGETBV:
        cpuid_emulate_xgetbv(cpu);
        break;
    case FORM_RDTSC:
    case FORM_RDTSCP: {
        uint64_t ticks = repeatable_now(thread) * TICKS_PER_NANOSECOND;
        cpu->registers[RAX] = (uint32_t)ticks;
        cpu->registers[RDX] = ticks >> 32;
        cpu->registers[RCX] = form->kind == FORM_RDTSCP ? 0 : cpu->registers[RCX];
        break;
    }
    case FORM_RANDOM:
        set_result(cpu, form, repeatable_random());
        cpu->flags = (cpu->flags & ~(uint64_t)FLAGS_ARITHMETIC) | FLAG_CARRY;
        break;
    case FORM_PAUSE:
        turns_note_spin(thread);
        break;
    case FORM_READ_GS_BASE:
        set_result(cpu, form, cpu->gs_base);
        break;
    case FORM_WRITE_GS_BASE:
        cpu->gs_base = operand(cpu, form);
        break;
    case FORM_WRITE_FS_BASE:
        cpu->fs_base = operand(cpu, form);
        KERNEL(SYS_arch_prctl, ARCH_SET_FS, cpu->fs_base);
        break;
    case FORM_XBEGIN:
        abort_transaction(cpu, form, bytes);
        break;
    case FORM_FAR_RETURN:
    case FORM_INTERRUPT_RETURN:
        return_far(thread, form);
        break;
    case FORM_SYSCALL_32:
        syscall_32(thread, form);
        break;
    default:
        refuse(thread, form, "far branches and this use of GS are not translated");
    }
}

static bool emulate_vsyscall(struct thread *thread)
{
    static const long numbers[] = {SYS_gettimeofday, SYS_time, SYS_getcpu};
    struct cpu *cpu = &thread->cpu;
    uint64_t entry = (cpu->pc - VSYSCALL_PAGE) / VSYSCALL_SPACING;
    uint64_t return_address = 0;
    if (entry >= sizeof numbers / sizeof numbers[0] || cpu->pc % VSYSCALL_SPACING ||
        !guest_read(&return_address, cpu->registers[RSP], sizeof return_address))
        return false;
    struct call call = {thread, numbers[entry], {cpu->registers[RDI], cpu->registers[RSI]}};
    long result = syscalls_make(&call);
    if (result == SYSCALL_NOT_MADE)
        return true;
    cpu->registers[RAX] = (uint64_t)result;
    cpu->registers[RSP] += sizeof return_address;
    callstack_transfer(&thread->track,
                       &(struct transfer){.kind = TRANSFER_RETURN,
                                          .site = {.address = cpu->pc, .target = return_address},
                                          .stack_pointer = cpu->registers[RSP]});
    cpu->pc = return_address;
    return result != -EFAULT;
}

void arch_fail_fetch(struct thread *thread)
{
    if (emulate_vsyscall(thread))
        return;
    struct scan scan;
    scan_block(&scan, thread->cpu.pc, 0);
    if (scan.count)
        return;
    siginfo_t info = {.si_signo = SIGILL, .si_code = ILL_ILLOPN};
    struct fault fault = {.trap = TRAP_INVALID_OPCODE, .is_forced = true};
    info.si_addr = (void *)thread->cpu.pc;
    if (scan.failure == FORM_CUT_SHORT) {
        int protection = regions_protection(scan.readable_end);
        info = interruption_fetch_fault(scan.readable_end);
        fault = (struct fault){TRAP_PAGE_FAULT, FETCH_BY_USER | (protection > 0), scan.readable_end,
                               true};
    } else if (!signals_has_handler(thread, SIGILL)) {
        session_warn("the bytes at 0x%x are no instruction that is known here; if the program runs "
                     "natively, use `finegrind sample` for it",
                     thread->cpu.pc);
    }
    signals_note(thread, &info, &fault);
}
