/* The small parts of arch.h: which register holds what, and what this kernel's calls add. */
#include "engine/arch.h"

#include "collector/nodes.h"
#include "engine/aarch64/branches.h"
#include "engine/aarch64/counting.h"
#include "engine/aarch64/model.h"
#include "engine/aarch64/signal_frame.h"
#include "engine/aarch64/step.h"
#include "engine/linux/guest_memory.h"
#include "engine/linux/system_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/prctl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/user.h>

enum {
    SYSCALL_NUMBER = 8,
    CLIENT_REQUEST = 4,
    CLIENT_RESULT = 3,
    /* Newer than some kernels' headers. */
    PROTECT_TAGS = 0x20,
    CONTROL_PAC_KEYS = 60,
    CONTROL_SME_LENGTH = 63,
    ASK_SME_LENGTH = 64,
    CONTROL_SHADOW_STACK = 75,
    ALL_POINTER_KEYS = 15,
};

uint64_t kernel_page_bytes;
uint32_t a64_stolen = 1 << NODE | 1 << SCRATCH | 1 << SECOND_SCRATCH | 1 << THREAD;
bool a64_keeps_sve;

static bool has_sve_longer_than_allowed(long control)
{
    return control > 0 && (control & PR_SVE_VL_LEN_MASK) > SVE_LONGEST_BYTES;
}

/* Joining the session already maps pages, before arch_init. */
__attribute__((constructor)) static void find_page_size(void)
{
    kernel_page_bytes = getauxval(AT_PAGESZ);
}

void arch_init(void)
{
    a64_stolen |= settings.site_counters ? 1 << LOG : 0;
    model_init();
    step_init();
    if (has_sve_longer_than_allowed(KERNEL(SYS_prctl, PR_SVE_GET_VL)))
        KERNEL(SYS_prctl, PR_SVE_SET_VL, SVE_LONGEST_BYTES);
}

void arch_init_cpu(struct cpu *cpu)
{
    cpu->entry = a64_enter;
    cpu->x14_place = a64_stolen & 1 << LOG ? &cpu->log : &cpu->registers[LOG];
}

void arch_inherit(struct cpu *child, const struct cpu *parent)
{
    memcpy(child->registers, parent->registers, sizeof child->registers);
    child->pc = parent->pc;
    child->flags = parent->flags;
}

/* The real register is the program's, and clone has set it. */
void arch_set_thread_pointer(struct cpu *cpu, uint64_t value)
{
    (void)cpu, (void)value;
}

uint64_t arch_thread_pointer(const struct cpu *cpu)
{
    (void)cpu;
    return (uint64_t)__builtin_thread_pointer();
}

void arch_adopt(struct thread *thread)
{
    __asm__ volatile("mov x18, %0" : : "r"(thread) : "memory");
}

void arch_start(struct thread *thread)
{
    static const struct fpsimd_context zeros;
    (void)thread;
    session_lock();
    signal_frame_map_restorer();
    session_unlock();
    /* The keys are random, and so would be the return addresses that the program sees. */
    if (settings.repeatable)
        KERNEL(SYS_prctl, CONTROL_PAC_KEYS, ALL_POINTER_KEYS, 0);
    a64_restore_vectors(&zeros);
    __asm__ volatile("msr tpidr_el0, xzr");
    a64_dispatch();
}

uint64_t arch_next_argument(struct guest_list *list, bool is_double)
{
    int32_t *offset = is_double ? &list->float_offset : &list->integer_offset;
    uint64_t value = 0;
    if (*offset < 0) {
        guest_read(&value, (is_double ? list->floats_end : list->integers_end) + (uint64_t)*offset,
                   sizeof value);
        *offset += is_double ? 16 : 8;
    } else {
        guest_read(&value, list->stack_area, sizeof value);
        list->stack_area += sizeof value;
    }
    return value;
}

uint64_t arch_client_request(const struct cpu *cpu)
{
    return cpu->registers[CLIENT_REQUEST];
}

uint64_t *arch_client_result(struct cpu *cpu)
{
    return &cpu->registers[CLIENT_RESULT];
}

void arch_show_registers(const struct cpu *cpu, uint64_t address, size_t bytes)
{
    struct user_regs_struct shown = {
        .sp = cpu->registers[A64_SP], .pc = cpu->pc, .pstate = cpu->flags};
    memcpy(shown.regs, cpu->registers, sizeof shown.regs);
    guest_write(address, &shown, bytes < sizeof shown ? bytes : sizeof shown);
}

void arch_begin_syscall(struct cpu *cpu, struct call *call)
{
    call->number = (int)cpu->registers[SYSCALL_NUMBER];
    memcpy(call->arguments, cpu->registers, sizeof call->arguments);
    /* The program expects no more than its vector registers back, and may change their length. */
    if (call->number != SYS_rt_sigreturn)
        cpu->sve_length = 0;
    cpu->reserved_address = 0;
}

void arch_set_result(struct cpu *cpu, long result)
{
    cpu->registers[0] = (uint64_t)result;
}

/* Whether it asks for what the program is told that the processor lacks. */
static bool wants_hidden_feature(const uint64_t *a)
{
    switch ((int)a[0]) {
    case PR_SET_TAGGED_ADDR_CTRL:
        return a[1] & ~PR_TAGGED_ADDR_ENABLE;
    case CONTROL_SME_LENGTH:
    case ASK_SME_LENGTH:
    case CONTROL_SHADOW_STACK:
        return true;
    default:
        return false;
    }
}

/* --isolate makes up a whole machine instead. */
static bool opens_processor_list(const uint64_t *a, long *result)
{
    static const char wanted[] = "/proc/cpuinfo";
    char path[sizeof wanted];
    if (settings.isolate || a[2] & (O_ACCMODE | O_PATH | O_DIRECTORY) ||
        !guest_read(path, a[1], sizeof path) || memcmp(path, wanted, sizeof path) != 0)
        return false;
    *result = system_files_open_rewritten(wanted, model_describe, a[2]);
    return true;
}

bool arch_own_syscall(struct call *call, long *result)
{
    uint64_t *a = call->arguments;
    *result = -EINVAL;
    switch (call->number) {
    case SYS_prctl:
        if ((int)a[0] == PR_SVE_SET_VL && has_sve_longer_than_allowed((long)a[1]))
            a[1] = (a[1] & ~(uint64_t)PR_SVE_VL_LEN_MASK) | SVE_LONGEST_BYTES;
        return wants_hidden_feature(a);
    case SYS_openat:
        return opens_processor_list(a, result);
    case SYS_mmap:
        a[2] &= ~(uint64_t)PROTECT_TAGS;
        return false;
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        a[0] = without_tag(a[0]);
        return a[2] & PROTECT_TAGS;
    case SYS_munmap:
    case SYS_mremap:
    case SYS_madvise:
        a[0] = without_tag(a[0]);
        return false;
    default:
        return false;
    }
}

uint64_t arch_signal_context(uint64_t stack_pointer, bool has_returned)
{
    (void)has_returned;
    return stack_pointer + sizeof(siginfo_t);
}

bool arch_has_faked_call(const struct cpu *cpu, uint64_t pc, uint64_t stack_pointer)
{
    return cpu->registers[A64_LINK] == pc && cpu->pc != pc &&
           cpu->registers[A64_SP] <= stack_pointer;
}

void arch_leave_code(struct thread *thread)
{
    thread->track.node = node_of_handle(thread->cpu.node);
    if (settings.site_counters)
        thread->log_cursor = (uint64_t *)thread->cpu.log;
}

void arch_resume(struct thread *thread, const uint8_t *code, uint8_t held)
{
    (void)held;
    /* Otherwise the thread has no lock, and has emitted nothing. */
    if (thread->track.area->state == AREA_OUTSIDE)
        arch_publish_code();
    thread->cpu.resume = code;
    thread->cpu.node = node_handle(thread->track.node);
    thread->cpu.log = (uint64_t)thread->log_cursor;
}

/* A program cannot step itself here. */
bool arch_is_stepping(const struct cpu *cpu)
{
    (void)cpu;
    return false;
}

void arch_note_owed_signals(struct thread *thread)
{
    (void)thread;
}

bool arch_can_call(const struct cpu *cpu)
{
    (void)cpu;
    return true;
}

void arch_complete_call(struct cpu *cpu, uint64_t return_address)
{
    cpu->registers[A64_LINK] = return_address;
}

bool arch_return_target(const struct cpu *cpu, const struct link *link, uint64_t *target)
{
    *target = link->target == RETURNS_TO_LINK ? cpu->registers[A64_LINK] : cpu->target;
    return true;
}

uint64_t arch_complete_return(struct cpu *cpu, const struct link *link)
{
    (void)link;
    return cpu->registers[A64_SP];
}

uint64_t arch_return_address(const struct cpu *cpu)
{
    return cpu->registers[A64_LINK];
}
