#include "engine/linux/signals.h"

#include "base/kernel.h"
#include "collector/callstack.h"
#include "engine/interruption.h"
#include "engine/linux/isolation/ids.h"
#include "engine/linux/process.h"
#include "protocol/qemu_command.h"
#include "protocol/stop_request.h"

#define HANDLER_DEFAULT ((uint64_t)SIG_DFL)
#define HANDLER_IGNORE ((uint64_t)SIG_IGN)

/* By default these stop the process, or do nothing. */
#define HARMLESS                                                                                   \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) |       \
     SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

static struct signal_action process_actions[SIGNAL_COUNT + 1];

static void set_disposition(int number, const struct signal_action *action)
{
    KERNEL(SYS_rt_sigaction, number, action, 0, sizeof(uint64_t));
}

static void set_kernel_mask(uint64_t mask)
{
    KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

/* A signal that would end the process is caught too, so that the profile is written first. */
void signals_install(int number, const struct signal_action *action)
{
    uint64_t bit = SIGNAL_BIT(number);
    bool has_handler = action->handler > HANDLER_IGNORE;
    bool caught = has_handler || bit & SIGNALS_OF_ENGINE ||
                  (action->handler == HANDLER_DEFAULT && !(bit & HARMLESS));
    uint64_t kept_flags = (action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT)) |
                          (has_handler ? 0 : SA_RESTART);
    set_disposition(number, &(struct signal_action){
                                .handler = caught ? (uint64_t)arch_signal_handler : action->handler,
                                .flags = kept_flags | SA_SIGINFO | SA_ONSTACK |
                                         ACTION_EXPOSES_TAG_BITS | ACTION_HAS_RESTORER,
                                .restorer = (uint64_t)arch_signal_return,
                                .mask = UINT64_MAX});
}

void signals_init(struct thread *thread)
{
    struct signal_state *state = &thread->signals;
    uint64_t all_but_stop_request = ~SIGNAL_BIT(STOP_REQUEST_SIGNAL);
    KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &all_but_stop_request, &state->mask,
           sizeof state->mask);
    state->actions = process_actions;
    state->stack.ss_flags = SS_DISABLE;
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        if (SIGNAL_BIT(number) & SIGNALS_UNCATCHABLE)
            continue;
        KERNEL(SYS_rt_sigaction, number, 0, &state->actions[number], sizeof(uint64_t));
        if (!(SIGNAL_BIT(number) & HARMLESS))
            signals_install(number, &state->actions[number]);
    }
    /* A first signal shows how the kernel lays out vector state. */
    siginfo_t request = {.si_signo = STOP_REQUEST_SIGNAL, .si_code = SI_QUEUE};
    request.si_int = STOP_REQUEST_VALUE;
    KERNEL(SYS_rt_tgsigqueueinfo, session->pid, session->pid, STOP_REQUEST_SIGNAL, &request);
}

bool signals_has_handler(const struct thread *thread, int number)
{
    return thread->signals.actions[number].handler > HANDLER_IGNORE;
}

void signals_note(struct thread *thread, const siginfo_t *info, const struct fault *fault)
{
    struct signal_state *state = &thread->signals;
    uint64_t bit = SIGNAL_BIT(info->si_signo);
    if (!fault && bit & SIGNALS_OF_ENGINE & state->mask && !state->has_waiting_mask) {
        state->held[info->si_signo] = *info;
        __atomic_fetch_or(&state->held_mask, bit, __ATOMIC_RELAXED);
        return;
    }
    /* Only the engine's signals can pile up, and those merge, as they would in the kernel. */
    for (uint32_t i = 0; !fault && bit & SIGNALS_OF_ENGINE && i < thread->cpu.pending_signals; i++)
        if (state->pending[i].info.si_signo == info->si_signo)
            return;
    if (thread->cpu.pending_signals == PENDING_LIMIT)
        return;
    uint32_t index = __atomic_fetch_add(&thread->cpu.pending_signals, 1, __ATOMIC_RELAXED);
    state->pending[index] = (struct pending_signal){*info, fault ? *fault : (struct fault){0}};
    thread->cpu.attention = 1;
}

bool signals_block_all(struct thread *thread)
{
    set_kernel_mask(UINT64_MAX);
    if (!thread->cpu.pending_signals)
        return true;
    set_kernel_mask(~SIGNALS_OF_ENGINE);
    return false;
}

void signals_apply_mask(struct thread *thread)
{
    struct signal_state *state = &thread->signals;
    for (int number = 1; state->held_mask & ~state->mask; number++) {
        if (state->held_mask & ~state->mask & SIGNAL_BIT(number)) {
            __atomic_fetch_and(&state->held_mask, ~SIGNAL_BIT(number), __ATOMIC_RELAXED);
            signals_note(thread, &state->held[number], NULL);
        }
    }
    if (!thread->cpu.pending_signals)
        set_kernel_mask(state->mask & ~SIGNALS_OF_ENGINE);
}

static void send_to_self(const struct thread *thread, const siginfo_t *info)
{
    KERNEL(SYS_rt_tgsigqueueinfo, thread->track.area->pid, thread->track.area->tid, info->si_signo,
           info);
}

void signals_prepare_exec(struct thread *thread)
{
    struct signal_state *state = &thread->signals;
    for (int number = 1; number <= SIGSEGV; number++)
        if (SIGNAL_BIT(number) & SIGNALS_OF_ENGINE &&
            state->actions[number].handler == HANDLER_IGNORE)
            set_disposition(number, &state->actions[number]);
    set_kernel_mask(state->mask);
    for (int number = 1; number <= SIGSEGV; number++)
        if (state->held_mask & SIGNAL_BIT(number))
            send_to_self(thread, &state->held[number]);
}

void signals_undo_exec(struct thread *thread)
{
    for (int number = 1; number <= SIGSEGV; number++)
        if (SIGNAL_BIT(number) & SIGNALS_OF_ENGINE)
            signals_install(number, &thread->signals.actions[number]);
    set_kernel_mask(thread->cpu.pending_signals ? ~SIGNALS_OF_ENGINE
                                                : thread->signals.mask & ~SIGNALS_OF_ENGINE);
}

void signals_die(struct thread *thread, int number)
{
    set_kernel_mask(UINT64_MAX);
    process_finish(thread, 0, number);
    set_disposition(number, &(struct signal_action){.handler = HANDLER_DEFAULT});
    KERNEL(SYS_tgkill, thread->track.area->pid, thread->track.area->tid, number);
    set_kernel_mask(~SIGNAL_BIT(number));
    /* The first process of a PID namespace is not killed by its own signals. */
    for (;;)
        KERNEL(SYS_exit_group, 128 + number);
}

bool signals_on_stack(const struct thread *thread, uint64_t stack_pointer)
{
    const stack_t *stack = &thread->signals.stack;
    return !(stack->ss_flags & STACK_AUTODISARM) && stack_pointer > (uint64_t)stack->ss_sp &&
           stack_pointer - (uint64_t)stack->ss_sp <= stack->ss_size;
}

/* `mask` is the one in force, and the handler's starts from it. */
static bool run_handler(struct thread *thread, const struct pending_signal *signal, uint64_t *mask)
{
    struct signal_state *state = &thread->signals;
    int number = signal->info.si_signo;
    struct signal_action action = state->actions[number];
    uint64_t pc = thread->cpu.pc;
    uint64_t stack_pointer = cpu_stack_pointer(&thread->cpu);
    uint64_t top = stack_pointer - ARCH_RED_ZONE_BYTES;
    bool switches =
        action.flags & SA_ONSTACK && state->stack.ss_size && !signals_on_stack(thread, top);
    uint64_t bottom =
        switches || signals_on_stack(thread, stack_pointer) ? (uint64_t)state->stack.ss_sp : 0;
    struct kernel_context context = {.stack = state->stack, .mask = state->mask};
    if (action.flags & SA_RESETHAND) {
        state->actions[number].handler = HANDLER_DEFAULT;
        signals_install(number, &state->actions[number]);
    }
    struct pending_signal shown = *signal;
    ids_show_sender(&shown.info);
    if (!arch_push_signal_frame(thread, &shown, &action, &context,
                                switches ? bottom + state->stack.ss_size : top, bottom))
        return false;
    if (state->stack.ss_flags & STACK_AUTODISARM)
        state->stack = (stack_t){.ss_flags = SS_DISABLE};
    *mask |= action.mask | (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
    state->mask = *mask &= ~SIGNALS_UNCATCHABLE;
    uint64_t frame = arch_signal_context(cpu_stack_pointer(&thread->cpu), false);
    state->interrupted[state->handlers_run++ % INTERRUPTED_KEPT] =
        (struct interrupted){frame, pc, stack_pointer};
    thread->after_stack_load = false;
    callstack_enter_handler(&thread->track, action.handler, arch_return_address(&thread->cpu),
                            frame);
    return true;
}

void signals_leave_handler(struct thread *thread, uint64_t frame)
{
    struct signal_state *state = &thread->signals;
    struct cpu *cpu = &thread->cpu;
    struct interrupted was = {frame, cpu->pc, cpu_stack_pointer(cpu)};
    for (unsigned back = INTERRUPTED_KEPT; back; back--)
        if (state->interrupted[(state->handlers_run - back) % INTERRUPTED_KEPT].frame == frame)
            was = state->interrupted[(state->handlers_run - back) % INTERRUPTED_KEPT];
    struct transfer onward = {
        .site = {was.pc, cpu->pc, arch_return_address(cpu), collector_object_at(was.pc), false},
        .stack_pointer = cpu_stack_pointer(cpu),
        .old_stack_pointer = was.stack_pointer,
        .after_stack_load = cpu_stack_pointer(cpu) != was.stack_pointer,
        .switched = callstack_is_far(was.stack_pointer, cpu_stack_pointer(cpu))};
    if (arch_has_faked_call(cpu, was.pc, was.stack_pointer))
        onward = (struct transfer){
            .kind = TRANSFER_CALL, .site = onward.site, .stack_pointer = was.stack_pointer};
    callstack_leave_handler(&thread->track, frame, &onward);
}

static void deliver(struct thread *thread, const struct pending_signal *signal, uint64_t *mask)
{
    int number = signal->info.si_signo;
    uint64_t bit = SIGNAL_BIT(number);
    uint64_t handler = thread->signals.actions[number].handler;
    if (signal->fault.is_forced && (*mask & bit || handler <= HANDLER_IGNORE)) {
        /* The launcher has chosen that processor, and all its instructions are words. */
        if (number == SIGILL && *settings.emulator)
            interruption_refuse(thread, "the instruction", sizeof(uint32_t),
                                "QEMU's processor rejects it", QEMU_CPU_ADVICE);
        signals_die(thread, number);
    }
    if (*mask & bit & SIGNALS_OF_ENGINE) {
        thread->signals.held[number] = signal->info;
        __atomic_fetch_or(&thread->signals.held_mask, bit, __ATOMIC_RELAXED);
    } else if (*mask & bit || (handler == HANDLER_DEFAULT && bit & HARMLESS)) {
        /* The mask or the action has changed since it arrived. */
        send_to_self(thread, &signal->info);
    } else if (handler == HANDLER_DEFAULT) {
        signals_die(thread, number);
    } else if (handler != HANDLER_IGNORE && !run_handler(thread, signal, mask)) {
        if (number == SIGSEGV)
            signals_die(thread, SIGSEGV);
        signals_note(thread, &(siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL},
                     &(struct fault){.is_forced = true});
    }
}

void signals_deliver(struct thread *thread)
{
    struct signal_state *state = &thread->signals;
    uint64_t mask = state->has_waiting_mask ? state->waiting_mask : state->mask;
    state->has_waiting_mask = false;
    /* A fault comes first: its instruction has not run, and any other may have to wait. */
    for (uint32_t i = 1; i < thread->cpu.pending_signals; i++) {
        if (state->pending[i].fault.is_forced) {
            struct pending_signal fault = state->pending[i];
            state->pending[i] = state->pending[0];
            state->pending[0] = fault;
        }
    }
    /* The handler may add one at any moment. */
    for (uint32_t done = 0; done < PENDING_LIMIT;) {
        deliver(thread, &state->pending[done++], &mask);
        uint32_t expected = done;
        if (__atomic_compare_exchange_n(&thread->cpu.pending_signals, &expected, 0, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            break;
    }
    signals_apply_mask(thread);
}
