/* All that the translator's core and its Linux layer know of a processor. One folder beside this
 * file implements it, and its cpu.h supplies:
 *
 *   struct cpu             the guest's state, first in struct thread, with at least `self`, `pc`,
 *                          `link`, `target`, `resume`, `attention`, `pending_signals` and
 *                          `engine_stack`; CPU_AREA, the offset from it to the thread's area
 *   struct kernel_context  the kernel's ucontext, with `stack` and `mask`
 *   struct guest_list      the program's va_list
 *   ARCH_PLATFORM, ARCH_AUDIT, ARCH_RED_ZONE_BYTES, ARCH_LEAST_SIGNAL_STACK_BYTES
 *   ARCH_CLONE_TLS and ARCH_CLONE_CHILD_TID, the places of those among clone's arguments
 *   cpu_current_thread(), cpu_stack_pointer() and cpu_set_stack_pointer()
 *
 * System calls go by the names in <sys/syscall.h>, under #ifdef where a processor may lack one. */
#ifndef FINEGRIND_ENGINE_ARCH_H
#define FINEGRIND_ENGINE_ARCH_H

#if defined(__x86_64__)
#include "engine/x86/cpu.h"
#else
#error "The engine has no folder for this processor."
#endif

#include <signal.h>

struct call;
struct pending_signal;
struct signal_action;

/* A thread's life. */

/* Checks the real processor, and chooses the model that the program sees. May use libc. */
void arch_init(void);

/* Fills a zeroed cpu as at the start of a program; then, for a child, from its parent. */
void arch_init_cpu(struct cpu *cpu);
void arch_inherit(struct cpu *child, const struct cpu *parent);
void arch_set_thread_pointer(struct cpu *cpu, uint64_t value);

/* Makes this the thread that cpu_current_thread finds. Only the first needs it. */
void arch_adopt(struct thread *thread);

/* Takes the real registers from the engine's libc, and dispatches the first thread. */
_Noreturn void arch_start(struct thread *thread);

/* A clone whose child adopts its thread, moves to its engine stack and calls thread_begin. */
long arch_clone(uint64_t flags, struct thread *child, uint64_t parent_tid, uint64_t child_tid,
                uint64_t tls);

/* Releases the session's lock and ends the thread without touching its stack again, so that the
 * next holder of the lock may reuse that. All signals must be blocked. */
_Noreturn void arch_unlock_and_exit(void *lock, int code);

/* The program's memory and arguments. */

/* Either side may fault. Returns 0, or something else if not all was copied. */
size_t arch_copy(void *to, const void *from, size_t bytes);

uint64_t arch_next_argument(struct guest_list *list, bool is_double);

/* The address of a client request's six words, and the register for its default and result. */
uint64_t arch_client_request(const struct cpu *cpu);
uint64_t *arch_client_result(struct cpu *cpu);

/* The kernel has shown a tracer the engine's registers, in `bytes` at `address`: puts the guest's
 * there. */
void arch_show_registers(const struct cpu *cpu, uint64_t address, size_t bytes);

/* System calls. */

/* Reads the number and arguments, and does what the instruction does to other registers. */
void arch_begin_syscall(struct cpu *cpu, struct call *call);
void arch_set_result(struct cpu *cpu, long result);

/* Serves a call that only this processor has. Returns false if it is none. */
bool arch_own_syscall(struct call *call, long *result);

/* A system call for the guest. Returns SYSCALL_NOT_MADE if a signal is pending, or arrives before
 * the kernel is entered, or wants the call restarted. */
long arch_guarded_syscall(long number, const uint64_t arguments[6]);

/* Signals. */

/* The handler of every signal that the engine catches, and its restorer. It never runs the guest's
 * handler: it notes the signal, and gets the thread to the dispatcher with exact guest state. */
void arch_signal_handler(int number, siginfo_t *info, void *context);
void arch_signal_return(void);

/* Pushes a frame below `top` and points the guest at the handler. `context` supplies the stack and
 * mask to save. False if the frame cannot be made, or would reach `bottom`. */
bool arch_push_signal_frame(struct thread *thread, const struct pending_signal *signal,
                            const struct signal_action *action, struct kernel_context *context,
                            uint64_t top, uint64_t bottom);

/* For rt_sigreturn: reads the frame's context, then loads the guest's state from it. */
bool arch_read_signal_frame(const struct thread *thread, struct kernel_context *context);
bool arch_restore_signal_frame(struct thread *thread, const struct kernel_context *context);

#endif
