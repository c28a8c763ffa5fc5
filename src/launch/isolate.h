/* The launcher's part of --isolate: all that the program would inherit from this process. */
#ifndef FINEGRIND_LAUNCH_ISOLATE_H
#define FINEGRIND_LAUNCH_ISOLATE_H

#include "base/error.h"
#include "protocol/options.h"

/* Makes the run's shared memory, which stays attached, and notes it in the settings. */
bool isolate_prepare(struct record_options *options, const char *program, struct error *error);

/* Fixes this process's environment, signals, limits and umask. Call it just before the exec. */
void isolate_process(const struct record_options *options);

#endif
