/* The engine's signal handler. A fault stops at a guest instruction, whose mark says how to recover
 * the guest's state. Any other signal may arrive in the middle of our own sequences. The thread is
 * then stepped, with the trap flag, the few instructions to the next mark or into the engine. */
#include "base/kernel.h"
#include "collector/rounds.h"
#include "collector/shadow.h"
#include "collector/x86/emit.h"
#include "engine/interruption.h"
#include "engine/slow_exit.h"
#include "engine/x86/signal_frame.h"

static bool is_at_repeat(const struct position *position)
{
    return position->mark.state & MARK_REPEAT &&
           position->past_mark == position->mark.repeat_offset;
}

/* Makes the thread go to the dispatcher when the handler returns, as of the start of this guest
 * instruction. The kernel puts the vector registers back on the way. */
static void leave_cache(struct thread *thread, struct kernel_context *context,
                        const struct position *position)
{
    struct cpu *cpu = &thread->cpu;
    struct sigcontext *machine = &context->machine;
    unsigned state = position->at_start ? 0 : position->mark.state;
    uint64_t taken[] = {cpu->registers[R9], cpu->registers[R10], cpu->registers[R11]};
    signal_frame_read_registers(cpu, machine);
    __builtin_memcpy(&cpu->registers[R9], taken, sizeof taken);
    cpu->traps &= (machine->eflags & FLAG_TRAP) != 0;
    cpu->flags = machine->eflags & ~(uint64_t)(FLAG_TRAP | FLAG_RESUME);
    if (!(state & MARK_R9_SAVED))
        cpu->own_r9 = machine->r9;
    if (!(state & MARK_R10_SAVED))
        cpu->own_r10 = machine->r10;
    if (state & MARK_SPILLED_MASK)
        cpu->registers[(state & MARK_SPILLED_MASK) - 1] = cpu->spill;

    uint64_t rounds = is_at_repeat(position) ? machine->r11 - machine->rcx : 0;
    if (rounds && settings.site_counters) {
        ((uint64_t *)machine->r9)[ROUNDS_COUNT_WORD] = rounds;
        ((uint64_t *)machine->r9)[ROUNDS_END_WORD] = machine->rdi;
    }
    interruption_stop_at(thread, position, rounds);
    thread->cpu.stepping = false;
    machine->rip = (uint64_t)x86_dispatch;
    machine->eflags = FLAGS_INITIAL;
}

static void note_guest_step(struct thread *thread, uint64_t pc)
{
    /* Under simulation a `rep` comes back after its last round, which the processor's does not. */
    struct cpu *cpu = &thread->cpu;
    bool has_run_out = pc == cpu->pc_before_last_round && !cpu->registers[RCX];
    cpu->pc_before_last_round = cpu->registers[RCX] == 1 ? pc : 0;
    if (has_run_out)
        return;
    siginfo_t info = {.si_signo = SIGTRAP, .si_code = TRAP_TRACE};
    info.si_addr = (void *)pc;
    signals_note(thread, &info, &(struct fault){.trap = TRAP_DEBUG, .is_forced = true});
}

void arch_note_owed_signals(struct thread *thread)
{
    if (thread->cpu.owes_step)
        note_guest_step(thread, thread->cpu.pc);
    thread->cpu.owes_step = false;
}

/* Leaves the cache here if that is possible, and else arranges to look again one step on. */
static void head_for_dispatcher(struct thread *thread, struct kernel_context *context)
{
    struct sigcontext *machine = &context->machine;
    thread->cpu.attention = 1;
    struct position position = interruption_locate(machine->rip);
    if (position.at_start || is_at_repeat(&position)) {
        leave_cache(thread, context, &position);
    } else if (code_cache_holds(machine->rip) ||
               within(machine->rip, x86_resume_begin, x86_resume_end)) {
        thread->cpu.stepping = true;
        machine->eflags |= FLAG_TRAP;
    } else {
        thread->cpu.stepping = false;
        machine->eflags &= ~(uint64_t)FLAG_TRAP;
        if (within(machine->rip, x86_syscall_begin, x86_syscall_instruction + 1) &&
            thread->cpu.pending_signals)
            machine->rip = (uint64_t)x86_syscall_abandon;
    }
}

/* The program steps itself. It gets its signal once the thread has moved by a guest instruction. */
static void step_for_guest(struct thread *thread, struct kernel_context *context)
{
    struct sigcontext *machine = &context->machine;
    thread->cpu.traps = true;
    bool not_begun = machine->rip == (uint64_t)thread->cpu.resume && thread->cpu.awaits_first_step;
    if (within(machine->rip, x86_restore, x86_resume_end) || not_begun) {
        thread->cpu.awaits_first_step &= !not_begun;
        return;
    }
    struct position position = interruption_locate(machine->rip);
    if (position.at_start || (is_at_repeat(&position) && machine->rcx != machine->r11)) {
        leave_cache(thread, context, &position);
        note_guest_step(thread, thread->cpu.pc);
    } else if (!code_cache_holds(machine->rip)) {
        machine->eflags &= ~(uint64_t)FLAG_TRAP;
        thread->cpu.owes_step = !thread->cpu.awaits_first_step;
    }
}

/* Generated code runs into a guard page or an unmapped shadow, instead of checking for room. */
static bool make_room(struct thread *thread, struct kernel_context *context, uint64_t address)
{
    struct sigcontext *machine = &context->machine;
    if (address - (uint64_t)thread->log_end >= PAGE_BYTES)
        return shadow_map(&thread->track, address);
    thread->log_cursor = (uint64_t *)machine->r9;
    thread_drain_log(thread);
    machine->r9 = (uint64_t)thread->log_cursor;
    if (nodes_are_full(&thread->track))
        head_for_dispatcher(thread, context);
    return true;
}

/* A landing reads a tag through whatever the shadow holds. Returns whether this was that. */
static bool excuse_landing(const struct thread *thread, struct sigcontext *machine)
{
    uint64_t nowhere = node_handle(nodes_nowhere(&thread->track));
    if (!code_cache_holds(machine->rip) || machine->r11 == nowhere ||
        shadow_node(&thread->track, machine->r11))
        return false;
    machine->r11 = nowhere;
    return true;
}

static void handle_fault(struct thread *thread, siginfo_t *info, struct kernel_context *context)
{
    struct sigcontext *machine = &context->machine;
    if (within(machine->rip, x86_access_begin, x86_access_failed)) {
        machine->rip = (uint64_t)x86_access_failed;
        return;
    }
    if (info->si_signo == SIGSEGV && make_room(thread, context, (uint64_t)info->si_addr))
        return;
    struct position position = interruption_locate(machine->rip);
    if (!position.block && excuse_landing(thread, machine))
        return;
    if (!position.block)
        interruption_fail(thread, info, machine->rip);
    /* The check of changeable code reads it through r11, at any alignment. */
    if (info->si_signo == SIGBUS && info->si_code == BUS_ADRALN && !position.at_start &&
        machine->eflags & FLAG_ALIGNMENT && machine->r11 == interruption_guest_pc(&position)) {
        thread->cpu.owes_alignment_check = true;
        machine->eflags = (machine->eflags & ~(uint64_t)FLAG_ALIGNMENT) | FLAG_TRAP;
        return;
    }
    bool names_pc = (uint64_t)info->si_addr == machine->rip;
    struct fault fault = {machine->trapno, machine->err, machine->cr2, true};
    /* The program's own calls are never copied. This one has stepped to its callee's node. */
    if (*(const uint8_t *)machine->rip == OPCODE_CALL) {
        machine->r10 = *shadow_entry(&thread->track, machine->rsp);
        slow_exit_take_call_back(thread, position.block, node_of_handle(machine->r10));
    }
    leave_cache(thread, context, &position);
    if (names_pc)
        info->si_addr = (void *)thread->cpu.pc;
    signals_note(thread, info, &fault);
}

static void handle_step(struct thread *thread, struct kernel_context *context)
{
    bool was_unchecked = thread->cpu.owes_alignment_check;
    thread->cpu.owes_alignment_check = false;
    context->machine.eflags |= was_unchecked ? FLAG_ALIGNMENT : 0;
    if (thread->cpu.traps || (!thread->cpu.stepping && !was_unchecked))
        step_for_guest(thread, context);
    else if (thread->cpu.stepping)
        head_for_dispatcher(thread, context);
    else
        context->machine.eflags &= ~(uint64_t)FLAG_TRAP;
}

void arch_signal_handler(int number, siginfo_t *info, void *context_pointer)
{
    struct kernel_context *context = context_pointer;
    struct thread *thread = cpu_current_thread();
    __asm__ volatile("pushq %0; popfq" : : "i"(FLAGS_INITIAL) : "cc"); /* clears AC */
    signal_frame_note_format(thread, context);
    bool in_syscall = within(context->machine.rip, x86_syscall_begin, x86_syscall_abandon);
    bool is_fault = interruption_is_fault(info, in_syscall);
    if (is_fault && number == SIGTRAP && info->si_code == TRAP_TRACE) {
        handle_step(thread, context);
    } else if (is_fault) {
        handle_fault(thread, info, context);
    } else {
        interruption_note_signal(thread, info, in_syscall);
        head_for_dispatcher(thread, context);
    }
    /* One at a time: the next signal waits in the kernel, where other threads may take it. */
    if (thread->cpu.pending_signals)
        context->mask = ~SIGNALS_OF_ENGINE;
}
