/* Starting an exact recording. This process becomes the profiled program: it keeps its pid, signal
 * mask, dispositions and descriptors, and never sees the recorder as a child. */
#ifndef FINEGRIND_LAUNCH_LAUNCH_H
#define FINEGRIND_LAUNCH_LAUNCH_H

#include "base/error.h"
#include "protocol/options.h"

/* Finds options->command[0] as a shell does, starts the recorder and execs the engine or QEMU.
 * Returns only on failure, with the error set and the status to exit with: 127 for a program that
 * is not found, 126 for one that cannot be run, else 1. The settings need not be derived yet. */
int launch_recording(const struct record_options *options, struct error *error);

#endif
