/* Starting the recorder, and becoming the engine. */
#ifndef FINEGRIND_LAUNCH_ENGINE_H
#define FINEGRIND_LAUNCH_ENGINE_H

#include "base/error.h"
#include "protocol/options.h"
#include "protocol/qemu_command.h"

/* Records the program at `path`. `emulator` runs an engine for another processor, or is NULL.
 * Returns only on failure. */
void launch_engine(const struct record_options *options, const char *engine, const char *path,
                   const struct qemu_command *emulator, struct error *error);

#endif
