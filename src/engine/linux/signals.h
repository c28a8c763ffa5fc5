/* The program's signals: its actions, masks and alternate stack, and delivery as the kernel does
 * it.
 *
 * and leaves all others blocked until the dispatcher has delivered it, so the kernel still queues,
 * merges and routes them. The signals of faults are never blocked; their mask is emulated. */
#ifndef FINEGRIND_ENGINE_LINUX_SIGNALS_H
#define FINEGRIND_ENGINE_LINUX_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct thread;

enum {
    SIGNAL_COUNT = 64,
    PENDING_LIMIT = 16,
    INTERRUPTED_KEPT = 8,
    STACK_AUTODISARM = INT32_MIN
};

#define SIGNAL_BIT(number) (1ULL << ((number) - 1))
#define SIGNALS_UNCATCHABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define SIGNALS_OF_ENGINE                                                                          \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGTRAP))

enum {
    ACTION_EXPOSES_TAG_BITS = 0x800,
    ACTION_HAS_RESTORER = 0x04000000
};

/* The kernel's struct sigaction. */
struct signal_action {
    uint64_t handler, flags, restorer, mask;
};

struct fault {
    uint64_t trap, error, address;
    bool is_forced; /* it kills the program if it is blocked or ignored */
};

struct pending_signal {
    siginfo_t info;
    struct fault fault;
};

/* Where a handler has taken the thread from, to tell whether it sends it elsewhere. */
struct interrupted {
    uint64_t frame, pc, stack_pointer;
};

struct signal_state {
    struct signal_action *actions; /* by number; shared as CLONE_SIGHAND says */
    uint64_t mask;
    uint64_t waiting_mask; /* of the sigsuspend or ppoll that a signal has just ended */
    bool has_waiting_mask;
    stack_t stack;
    struct pending_signal pending[PENDING_LIMIT]; /* cpu.pending_signals of them */
    uint64_t held_mask; /* the engine's signals, sent while the program blocks them */
    struct interrupted interrupted[INTERRUPTED_KEPT]; /* the latest */
    unsigned handlers_run;
    siginfo_t held[SIGSEGV + 1];
    struct signal_action own_actions[SIGNAL_COUNT + 1]; /* of a vfork child */
};

/* Takes over the dispositions and mask that the process was started with. */
void signals_init(struct thread *thread);

/* Queues a signal for the dispatcher; `fault` may be NULL. Needs no lock. */
void signals_note(struct thread *thread, const siginfo_t *info, const struct fault *fault);

/* Delivers all that is queued. */
void signals_deliver(struct thread *thread);

/* After rt_sigreturn has loaded the context at `frame`. */
void signals_leave_handler(struct thread *thread, uint64_t frame);

bool signals_has_handler(const struct thread *thread, int number);

/* Gives the kernel the disposition that serves the program's action. */
void signals_install(int number, const struct signal_action *action);

/* Blocks every signal, so the caller may not touch the program's memory. Returns false if one is
 * already queued; the dispatcher then delivers it and puts the mask right. */
bool signals_block_all(struct thread *thread);

/* Gives the kernel the thread's mask. */
void signals_apply_mask(struct thread *thread);

/* Sets the kernel's state to the program's own, for an exec; or back, if that fails. */
void signals_prepare_exec(struct thread *thread);
void signals_undo_exec(struct thread *thread);

bool signals_on_stack(const struct thread *thread, uint64_t stack_pointer);

/* Writes the profile, and ends the process by this signal. */
_Noreturn void signals_die(struct thread *thread, int number);

#endif
