/* The kernel's x86-64 signal frame, built and read for the guest's handlers. The guest's vector
 * state is live in the processor whenever the engine runs, so it goes straight to and from there.
 */
#ifndef FINEGRIND_ENGINE_X86_SIGNAL_FRAME_H
#define FINEGRIND_ENGINE_X86_SIGNAL_FRAME_H

#include "engine/thread.h"

#include <signal.h>

/* The kernel's ucontext, which is shorter than libc's. */
struct kernel_context {
    uint64_t flags, link;
    stack_t stack;
    struct sigcontext machine;
    uint64_t mask;
};

void signal_frame_read_registers(struct cpu *cpu, const struct sigcontext *machine);

/* Learns the size and parts of the vector state from a frame that the kernel made. */
void signal_frame_note_format(struct thread *thread, const struct kernel_context *context);

/* Sets the vector registers as at the start of a program or a handler. */
void signal_frame_reset_vectors(const struct thread *thread);

/* Pushes a frame below `top` and points the guest at the handler. `context` supplies the stack and
 * mask to save. False if the frame cannot be written, or would reach `bottom`. */
bool signal_frame_push(struct thread *thread, const struct pending_signal *signal,
                       const struct signal_action *action, struct kernel_context *context,
                       uint64_t top, uint64_t bottom);

/* For rt_sigreturn: reads the frame's context, then loads the guest's state from it. */
bool signal_frame_read(const struct thread *thread, struct kernel_context *context);
bool signal_frame_restore(struct thread *thread, const struct kernel_context *context);

#endif
