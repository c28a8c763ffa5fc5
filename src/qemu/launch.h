/* Starting the recording of an ARM program: this process becomes QEMU, with the plugin. */
#ifndef FINEGRIND_QEMU_LAUNCH_H
#define FINEGRIND_QEMU_LAUNCH_H

#include "base/error.h"
#include "recording/options.h"

/* Whether an ELF file's e_machine, in either byte order, is one of ARM's. */
bool qemu_runs_machine(unsigned machine);

/* As launch_recording, for the ARM program at `path`. All that would keep it from running is found
 * before the recorder starts. */
int qemu_launch(const struct record_options *options, const char *path, struct error *error);

#endif
