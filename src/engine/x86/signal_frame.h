/* The kernel's x86-64 signal frame, built and read for the guest's handlers. The guest's vector
 * state is live in the processor whenever the engine runs, so it goes straight to and from there.
 */
#ifndef FINEGRIND_ENGINE_X86_SIGNAL_FRAME_H
#define FINEGRIND_ENGINE_X86_SIGNAL_FRAME_H

#include "engine/thread.h"

void signal_frame_read_registers(struct cpu *cpu, const struct sigcontext *machine);

/* Learns the size and parts of the vector state from a frame that the kernel made. */
void signal_frame_note_format(struct thread *thread, const struct kernel_context *context);

/* Sets the vector registers as at the start of a program or a handler. */
void signal_frame_reset_vectors(const struct thread *thread);

#endif
