/* Starting the recording of an ARM program: this process becomes QEMU, with the plugin. Where that
 * cannot serve an AArch64 program, QEMU runs the engine instead. */
#ifndef FINEGRIND_LAUNCH_ARM_H
#define FINEGRIND_LAUNCH_ARM_H

#include "base/error.h"
#include "protocol/options.h"

/* Whether an ELF file's e_machine, in either byte order, is one of ARM's, on x86-64. */
bool launch_needs_qemu(unsigned machine);

/* As launch_recording, for the ARM program at `path`. All that would keep it from running is found
 * before the recorder starts. */
int launch_arm(const struct record_options *options, const char *path, struct error *error);

#endif
