/* What starting any collector takes: finding the program and the collector, and a recorder. */
#ifndef FINEGRIND_RECORDING_LAUNCH_H
#define FINEGRIND_RECORDING_LAUNCH_H

#include "base/error.h"
#include "recording/options.h"

/* As a shell has them. */
enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

/* For a collector that this process is about to exec: creates a session and
 * starts its recorder, which ends by itself when this process does. Returns the session's segment,
 * or -1. The process must have one thread. */
int launch_recorder(const struct record_options *options, const char *collector_path,
                    struct error *error);

/* Finds a program as a shell does. Returns its path, released with free(), or NULL with the status
 * to exit with. */
char *launch_find_program(const char *name, int *status, struct error *error);

/* The path of a file in ../libexec/finegrind beside this program, released with free(); or NULL if
 * it is not there. */
char *launch_find_collector(const char *name, struct error *error);

#endif
