/* The kernel's AArch64 signal frame, built and read for the guest's handlers. The guest's vector
 * registers are live in the processor whenever the engine runs, so they go straight to and from
 * there; what SVE adds to them is in the cpu. */
#ifndef FINEGRIND_ENGINE_AARCH64_SIGNAL_FRAME_H
#define FINEGRIND_ENGINE_AARCH64_SIGNAL_FRAME_H

#include "engine/thread.h"

/* Gives the program the code to which a handler returns if it has no restorer. */
void signal_frame_map_restorer(void);

/* The exception's syndrome in a frame that the kernel made, or 0. */
uint64_t signal_frame_syndrome(const struct kernel_context *context);

#endif
