/* All that the translator's core and its Linux layer know of a processor. One folder beside this
 * file implements it, and its cpu.h supplies:
 *
 *   struct cpu             the guest's state, first in struct thread, with at least `self`, `pc`,
 *                          `link`, `target`, `resume`, `attention`, `pending_signals`,
 *                          `engine_stack`, and `old_stack_pointer`, from before its latest load
 *   THREAD_BYTES           the offset from the thread to its shadow
 *   struct kernel_context  the kernel's ucontext, with `stack` and `mask`
 *   struct guest_list      the program's va_list
 *   ARCH_PLATFORM, ARCH_AUDIT, ARCH_RED_ZONE_BYTES, ARCH_LEAST_SIGNAL_STACK_BYTES
 *   ARCH_CLONE_TLS and ARCH_CLONE_CHILD_TID, the places of those among clone's arguments
 *   struct mark            what the signal handler must know of one translated instruction
 *   CODE_CACHE_BYTES
 *   cpu_current_thread(), cpu_stack_pointer() and cpu_set_stack_pointer()
 *   cpu_call_arguments()   at a function's entry: copies its first six, and returns the stack
 *                          pointer as it will be after the return
 *   cpu_call_result()      after that return
 *
 * System calls go by the names in <sys/syscall.h>, under #ifdef where a processor may lack one. */
#ifndef FINEGRIND_ENGINE_ARCH_H
#define FINEGRIND_ENGINE_ARCH_H

#if defined(__x86_64__)
#include "engine/x86/cpu.h"
#elif defined(__aarch64__)
#include "engine/aarch64/cpu.h"
#else
#error "The engine has no folder for this processor."
#endif

#include "collector/emitter.h"

#include <signal.h>

struct call;
struct exit_plan;
struct link;
struct origin;
struct pending_signal;
struct signal_action;
struct successor;

/* A thread's life. */

/* Checks the real processor, and chooses the model that the program sees. May use libc. */
void arch_init(void);

/* What the program is told in this entry of the auxiliary vector. */
uint64_t arch_show_auxv(uint64_t type, uint64_t value);

/* Fills a zeroed cpu as at the start of a program; then, for a child, from its parent. */
void arch_init_cpu(struct cpu *cpu);
void arch_inherit(struct cpu *child, const struct cpu *parent);
void arch_set_thread_pointer(struct cpu *cpu, uint64_t value);
uint64_t arch_thread_pointer(const struct cpu *cpu); /* of the current thread */

/* Makes this the thread that cpu_current_thread finds. */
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

/* Serves a call that only this processor has. For others it returns false, and may have brought
 * their arguments into the common form. */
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

/* The address of that context when a handler starts or has returned, from its stack pointer then.
 */
uint64_t arch_signal_context(uint64_t stack_pointer, bool has_returned);

/* Whether the handler has made the thread look as if it had just made a call from this state. */
bool arch_has_faked_call(const struct cpu *cpu, uint64_t pc, uint64_t stack_pointer);

/* Entering and leaving translated code. Only the last four need the lock. */

/* First in dispatch: sets the track's node and the thread's log_cursor from the registers. */
void arch_leave_code(struct thread *thread);

/* Last in dispatch: the reverse. If `attention` is set before the code is reached, the thread comes
 * back to dispatch with cpu.link as it is. */
void arch_resume(struct thread *thread, const uint8_t *code, uint8_t held);

/* Whether the program steps itself, so that no transfer may be taken again. */
bool arch_is_stepping(const struct cpu *cpu);

/* A call that has left by a link has not yet changed the guest's state. Unless the link says that
 * it may, it cannot fault. One that is first in its block never says so. */
bool arch_can_call(const struct cpu *cpu);
void arch_complete_call(struct cpu *cpu, uint64_t return_address);

/* For a LINK_RETURN. The first returns false if the instruction would fault. The second does the
 * rest of it, and returns the stack pointer from before the matching call. */
bool arch_return_target(const struct cpu *cpu, const struct link *link, uint64_t *target);
uint64_t arch_complete_return(struct cpu *cpu, const struct link *link);

/* Where a function that was entered just now would return to, or 0. */
uint64_t arch_return_address(const struct cpu *cpu);

/* For a LINK_EMULATE. The pc is past its instruction. */
enum emulation {
    EMULATE_SYSCALL,
    EMULATE_CLIENT_REQUEST,
    EMULATE_OTHER
};
enum emulation arch_emulation_of(const struct link *link);
void arch_emulate(struct thread *thread, const struct link *link);

/* There is no instruction at the pc: notes the signal, or does what the kernel would. */
void arch_fail_fetch(struct thread *thread);

/* Notes signals that the handler has left for the next instruction's start. */
void arch_note_owed_signals(struct thread *thread);

/* Translating. All code goes to the end of the hot code unless an emitter is given. */

/* Translates one block, with exits.h for its exits, and returns it; or returns 0 and emits nothing
 * if there is no instruction. heap_hooks_emit comes before the first mark. */
uint32_t arch_translate(struct origin origin, uint8_t held, struct successor *successor);

/* Whether that would find an instruction. */
bool arch_can_translate(uint64_t pc);

/* The cache is empty, and both emitters stand at their starts. */
void arch_start_cache(void);

/* Makes all that has been emitted safe to run on any processor. */
void arch_publish_code(void);

/* A branch is whatever the other two need to find its target. It can be changed while it runs. */
uint8_t *arch_emit_jump(struct emitter *emitter, const uint8_t *target);
void arch_retarget(uint8_t *branch, const uint8_t *target);
const uint8_t *arch_branch_target(const uint8_t *branch);

/* A jump that is never changed. */
void arch_emit_onward(const uint8_t *target);

/* Overwrites the start of a translation with a jump to the one that has this branch. */
void arch_redirect(uint8_t *entry, const uint8_t *branch);

/* In the cold code. */
void arch_emit_stub(const struct link *link, uint32_t index);

/* Checks that the node has the class that a repair link names. */
void arch_emit_size_check(const struct link *repair);

/* The checks and the count of an exit; then the step to the next node, if it has one. The first
 * runs on to the target, and returns what is then held. The second makes the call, and runs on
 * after its landing. */
uint8_t arch_emit_jump_exit(const struct exit_plan *plan);
struct emitted_call arch_emit_call(const struct exit_plan *plan);

/* Has a landing seek its node so far below the stack pointer, since the callee pops its arguments.
 * Returns false if the processor's code cannot. */
bool arch_move_landing(const struct link *landing, uint16_t popped_bytes);

/* Writes a hook's record to the heap's log and runs on, or else leaves by the hook. `allocator` is
 * 0 at a return. A processor without such code emits nothing, and returns false. */
bool arch_emit_heap_record(const struct link *hook, uint8_t allocator);

/* A register that the engine takes from the program lives in memory, and a loop that used it would
 * wait for every load. So a block may expect that one is *held* in the scratch register too, as it
 * was when the block was first reached. This makes it so. 0 stands for none, and is all that a
 * processor with registers to spare ever has. */
void arch_emit_hold(uint8_t held);

/* What a callee does to complete a call. */
void arch_emit_prologue(void);

/* In the state in which a LINK_INDIRECT's branch is taken: runs on if the target is this one, in
 * the state of any other exit. Returns the branch that is taken otherwise. */
uint8_t *arch_emit_target_check(uint64_t target);

/* Puts the code for one more target of a LINK_INDIRECT before the others. `miss` is the branch that
 * arch_emit_target_check returned. */
void arch_add_target(struct link *link, uint64_t target, const uint8_t *code, uint8_t *miss);

#endif
