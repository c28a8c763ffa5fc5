#include "qemu/signals.h"

#include "collector/table.h"
#include "protocol/qemu_command.h"
#include "qemu/api.h"
#include "qemu/guest.h"
#include "qemu/trace.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct table handlers;
static void (*qemu_handlers[NSIG])(int, siginfo_t *, void *);

void signals_note_action(uint64_t action)
{
    uint64_t handler;
    if (action && guest_read_pointer(action, &handler))
        *table_slot(&handlers, handler - handler % 2, 0) = 1; /* without the Thumb bit */
}

bool signals_is_handler(uint64_t address)
{
    return table_get(&handlers, address, 0);
}

static void note_arrival(int number, siginfo_t *info, void *context)
{
    ++*(thread_logs() ? &thread_self->signals_due : &thread_self->notes.signals);
    qemu_handlers[number](number, info, context);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    static __typeof__(&sigaction) real;
    if (!real)
        real = (__typeof__(&sigaction))dlsym(RTLD_NEXT, "sigaction");
    if (!session || !action || !(action->sa_flags & SA_SIGINFO) || action->sa_handler == SIG_DFL ||
        action->sa_handler == SIG_IGN || number <= 0 || number >= NSIG)
        return real(number, action, old);
    struct sigaction noting = *action;
    qemu_handlers[number] = action->sa_sigaction;
    noting.sa_sigaction = note_arrival;
    return real(number, &noting, old);
}

/* The program's own calls of kill do not come here: QEMU makes them as raw system calls. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORTED int kill(pid_t pid, int number)
{
    struct thread *thread = thread_self;
    bool stops = number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
    if (thread != &no_thread && pid == getpid() && number && !stops) {
        trace_finish_all();
        thread_lock(thread);
        if (number == SIGILL)
            session_warn(QEMU_CPU_ADVICE);
        thread_finish_process(thread, 0, number);
    }
    return (int)syscall(SYS_kill, pid, number);
}
