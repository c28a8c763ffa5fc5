#include "engine/linux/signal_calls.h"

#include "engine/linux/guest_memory.h"
#include "engine/linux/polls.h"
#include "engine/linux/uring.h"

#include <errno.h>

#define KNOWN_ACTION_FLAGS                                                                         \
    (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER |             \
     SA_RESETHAND | ACTION_EXPOSES_TAG_BITS | ACTION_HAS_RESTORER)

long signal_calls_action(struct call *call)
{
    const uint64_t *a = call->arguments;
    int number = (int)a[0];
    struct signal_action action;
    if (a[3] != sizeof action.mask)
        return -EINVAL;
    if (a[1] && !guest_read(&action, a[1], sizeof action))
        return -EFAULT;
    if (number < 1 || number > SIGNAL_COUNT || (a[1] && SIGNAL_BIT(number) & SIGNALS_UNCATCHABLE))
        return -EINVAL;
    struct signal_state *state = &call->thread->signals;
    struct signal_action old = state->actions[number];
    if (a[1]) {
        action.flags &= KNOWN_ACTION_FLAGS;
        action.mask &= ~SIGNALS_UNCATCHABLE;
        state->actions[number] = action;
        signals_install(number, &action);
        if (action.handler == (uint64_t)SIG_IGN)
            __atomic_fetch_and(&state->held_mask, ~SIGNAL_BIT(number), __ATOMIC_RELAXED);
    }
    return a[2] && !guest_write(a[2], &old, sizeof old) ? -EFAULT : 0;
}

/* Does nothing and returns false if a signal came first, which must see the old mask. */
static bool change_mask(struct thread *thread, uint64_t mask)
{
    struct signal_state *state = &thread->signals;
    uint64_t for_kernel = mask & ~SIGNALS_OF_ENGINE;
    const uint64_t arguments[6] = {SIG_SETMASK, (uint64_t)&for_kernel, 0, sizeof mask};
    uint64_t old = state->mask;
    state->mask = mask & ~SIGNALS_UNCATCHABLE;
    if (arch_guarded_syscall(SYS_rt_sigprocmask, arguments) == SYSCALL_NOT_MADE) {
        state->mask = old;
        return false;
    }
    if (state->held_mask)
        signals_apply_mask(thread);
    return true;
}

long signal_calls_mask(struct call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t old = call->thread->signals.mask;
    uint64_t set = 0;
    if (a[3] != sizeof set)
        return -EINVAL;
    if (a[1]) {
        int how = (int)a[0];
        if (!guest_read(&set, a[1], sizeof set))
            return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
            return -EINVAL;
        if (!change_mask(call->thread, how == SIG_BLOCK     ? old | set
                                       : how == SIG_UNBLOCK ? old & ~set
                                                            : set))
            return SYSCALL_NOT_MADE;
    }
    return a[2] && !guest_write(a[2], &old, sizeof old) ? -EFAULT : 0;
}

long signal_calls_pending(struct call *call)
{
    const struct signal_state *state = &call->thread->signals;
    uint64_t set = 0;
    if (call->arguments[1] > sizeof set)
        return -EINVAL;
    KERNEL(SYS_rt_sigpending, &set, sizeof set);
    set = (set & state->mask) | state->held_mask;
    return guest_write(call->arguments[0], &set, call->arguments[1]) ? 0 : -EFAULT;
}

long signal_calls_take(struct call *call)
{
    struct signal_state *state = &call->thread->signals;
    uint64_t set = 0;
    guest_read(&set, call->arguments[0], sizeof set);
    if (!(set & state->held_mask))
        return polls_call(call);
    int number = __builtin_ctzll(set & state->held_mask) + 1;
    __atomic_fetch_and(&state->held_mask, ~SIGNAL_BIT(number), __ATOMIC_RELAXED);
    uint64_t info = call->arguments[1];
    return info && !guest_write(info, &state->held[number], sizeof(siginfo_t)) ? -EFAULT : number;
}

static long set_stack(struct thread *thread, stack_t stack)
{
    int mode = stack.ss_flags & ~STACK_AUTODISARM;
    if (signals_on_stack(thread, cpu_stack_pointer(&thread->cpu)))
        return -EPERM;
    if (mode != SS_DISABLE && mode != SS_ONSTACK && mode != 0)
        return -EINVAL;
    if (mode == SS_DISABLE)
        stack = (stack_t){.ss_flags = stack.ss_flags};
    else if (stack.ss_size < ARCH_LEAST_SIGNAL_STACK_BYTES)
        return -ENOMEM;
    thread->signals.stack = stack;
    return 0;
}

long signal_calls_stack(struct call *call)
{
    struct thread *thread = call->thread;
    const uint64_t *a = call->arguments;
    stack_t old = thread->signals.stack;
    bool in_use = signals_on_stack(thread, cpu_stack_pointer(&thread->cpu));
    old.ss_flags = (old.ss_flags & STACK_AUTODISARM) | (!old.ss_size ? SS_DISABLE
                                                        : in_use     ? SS_ONSTACK
                                                                     : 0);
    stack_t stack;
    if (a[0] && !guest_read(&stack, a[0], sizeof stack))
        return -EFAULT;
    long result = a[0] ? set_stack(thread, stack) : 0;
    return !result && a[1] && !guest_write(a[1], &old, sizeof old) ? -EFAULT : result;
}

long signal_calls_return(struct call *call)
{
    struct thread *thread = call->thread;
    struct kernel_context context;
    uint64_t frame = arch_signal_context(cpu_stack_pointer(&thread->cpu), true);
    bool is_readable = arch_read_signal_frame(thread, &context);
    if (is_readable && !change_mask(thread, context.mask))
        return SYSCALL_NOT_MADE;
    if (is_readable && arch_restore_signal_frame(thread, &context)) {
        set_stack(thread, context.stack);
        signals_leave_handler(thread, frame);
    } else {
        signals_note(thread, &(siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL},
                     &(struct fault){.is_forced = true});
    }
    return SYSCALL_SET_STATE;
}

static uint64_t mask_address(const struct call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t address = 0;
    switch (call->number) {
    case SYS_rt_sigsuspend:
        return a[0];
    case SYS_ppoll:
        return a[3];
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return a[4];
    case SYS_io_uring_enter:
        return uring_mask_address(call);
    default: /* pselect6 and io_pgetevents point at a pair of address and size */
        return a[5] && guest_read(&address, a[5], sizeof address) ? address : 0;
    }
}

long signal_calls_wait_with_mask(struct call *call)
{
    struct thread *thread = call->thread;
    struct signal_state *state = &thread->signals;
    syscall_handler *wait = call->number == SYS_io_uring_enter ? uring_enter : polls_call;
    uint64_t address = mask_address(call);
    if (!address || !guest_read(&state->waiting_mask, address, sizeof state->waiting_mask))
        return wait(call);
    state->has_waiting_mask = true;
    uint64_t released = state->held_mask & ~state->waiting_mask;
    if (released) {
        int number = __builtin_ctzll(released) + 1;
        __atomic_fetch_and(&state->held_mask, ~SIGNAL_BIT(number), __ATOMIC_RELAXED);
        signals_note(thread, &state->held[number], NULL);
        return -EINTR;
    }
    long result = wait(call);
    /* A call that has done some work says so instead of EINTR, though its mask let a signal in. */
    state->has_waiting_mask =
        thread->cpu.pending_signals &&
        (result == -EINTR || state->mask & SIGNAL_BIT(state->pending[0].info.si_signo));
    return result;
}
