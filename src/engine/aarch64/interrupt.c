/* The engine's signal handler. A fault stops at a guest instruction, where the guest's registers
 * are in their usual places or as cpu.displaced says. Any other signal may arrive in the middle of
 * our own sequences. The thread is then stepped to the next guest instruction, or into the engine.
 */
#include "base/kernel.h"
#include "engine/aarch64/signal_frame.h"
#include "engine/aarch64/step.h"
#include "engine/interruption.h"

/* Makes the thread go to the dispatcher when the handler returns, as of the start of this guest
 * instruction. The kernel puts the vector registers back on the way. */
static void leave_cache(struct thread *thread, struct sigcontext *machine,
                        const struct position *position)
{
    struct cpu *cpu = &thread->cpu;
    uint32_t in_cpu = a64_stolen ^ cpu->displaced;
    for (unsigned i = 0; i < A64_SP; i++)
        if (!(in_cpu >> i & 1))
            cpu->registers[i] = machine->regs[i];
    if (in_cpu & 1 << NODE)
        cpu->node = machine->regs[NODE];
    if (in_cpu & a64_stolen & 1 << LOG)
        cpu->log = machine->regs[LOG];
    cpu->registers[A64_SP] = machine->sp;
    cpu->flags = machine->pstate & FLAGS_ARITHMETIC;
    cpu->displaced = 0;
    interruption_stop_at(thread, position, 0);
    machine->regs[THREAD] = (uint64_t)thread;
    machine->pc = (uint64_t)a64_dispatch;
}

static bool ends_stepping(uint64_t pc)
{
    return !code_cache_holds(pc) || interruption_locate(pc).at_start;
}

/* Leaves the cache here if that is possible, and else arranges to look again a little further on.
 */
static void head_for_dispatcher(struct thread *thread, struct sigcontext *machine)
{
    thread->cpu.attention = 1;
    if (!step_until(thread, machine, ends_stepping))
        return;
    struct position position = interruption_locate(machine->pc);
    if (position.at_start)
        leave_cache(thread, machine, &position);
    else if (within(machine->pc, a64_resume_begin, a64_resume_end))
        machine->pc = (uint64_t)a64_dispatch;
    else if (within(machine->pc, a64_syscall_begin, a64_syscall_instruction + 1) &&
             thread->cpu.pending_signals)
        machine->pc = (uint64_t)a64_syscall_abandon;
}

/* Generated code runs into a guard page or an unmapped shadow, instead of checking for room. */
static bool make_room(struct thread *thread, struct sigcontext *machine, uint64_t address)
{
    if (address - (uint64_t)thread->log_end >= PAGE_BYTES)
        return shadow_map(&thread->track, address);
    thread->log_cursor = (uint64_t *)machine->regs[LOG];
    thread_drain_log(thread);
    machine->regs[LOG] = (uint64_t)thread->log_cursor;
    thread->cpu.attention |= nodes_are_full(&thread->track);
    return true;
}

/* Returns whether the thread is to go on where it is. */
static bool handle_fault(struct thread *thread, siginfo_t *info, struct kernel_context *context)
{
    struct sigcontext *machine = &context->machine;
    if (within(machine->pc, a64_access_begin, a64_access_failed)) {
        machine->pc = (uint64_t)a64_access_failed;
        return false;
    }
    if (info->si_signo == SIGSEGV && make_room(thread, machine, (uint64_t)info->si_addr))
        return true;
    /* A table of targets is indexed by the low bits of the program's address, whatever they are. */
    if (machine->pc % A64_BYTES && code_cache_holds(machine->pc)) {
        machine->pc -= machine->pc % A64_BYTES;
        return true;
    }
    struct position position = interruption_locate(machine->pc);
    if (!position.block)
        interruption_fail(thread, info, machine->pc);
    struct fault fault = {0, signal_frame_syndrome(context), machine->fault_address, true};
    leave_cache(thread, machine, &position);
    if (info->si_signo != SIGSEGV && info->si_signo != SIGBUS && info->si_code != TRAP_HWBKPT)
        info->si_addr = (void *)thread->cpu.pc;
    signals_note(thread, info, &fault);
    return false;
}

void arch_signal_handler(int number, siginfo_t *info, void *context_pointer)
{
    struct kernel_context *context = context_pointer;
    struct sigcontext *machine = &context->machine;
    /* x18 may be lent to the program. Only the first signal comes before the stack is set. */
    if (context->stack.ss_size)
        arch_adopt(thread_of_signal_stack(context->stack.ss_sp));
    struct thread *thread = cpu_current_thread();
    enum step_state step = step_leave_slot(thread, machine);
    bool in_syscall = within(machine->pc, a64_syscall_begin, a64_syscall_abandon);
    bool must_leave = true;
    if (!interruption_is_fault(info, in_syscall))
        interruption_note_signal(thread, info, in_syscall);
    else if (step != STEP_DONE || number != SIGTRAP)
        must_leave = handle_fault(thread, info, context) && thread->cpu.attention;
    if (must_leave)
        head_for_dispatcher(thread, machine);
    /* One at a time: the next signal waits in the kernel, where other threads may take it. */
    if (thread->cpu.pending_signals)
        context->mask = ~SIGNALS_OF_ENGINE;
}
