/* Does the kernel's part of an exec inside the engine's process: maps the program and its loader,
 * and builds their stack. */
#ifndef FINEGRIND_ENGINE_LINUX_LOADER_H
#define FINEGRIND_ENGINE_LINUX_LOADER_H

#include "engine/thread.h"

/* Sets the thread's pc and stack pointer, and tells the recorder the command. `environment` is the
 * engine's own, whose variables are hidden and which the kernel's auxv follows. */
void loader_start(struct thread *thread, const char *path, char **arguments, char **environment);

#endif
