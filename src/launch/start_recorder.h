/* What starting any collector takes: finding it, and a recorder. */
#ifndef FINEGRIND_LAUNCH_START_RECORDER_H
#define FINEGRIND_LAUNCH_START_RECORDER_H

#include "base/error.h"
#include "protocol/options.h"

#include <signal.h>

/* For a collector that this process is about to exec: creates a session and
 * starts its recorder, which ends by itself when this process does. Returns the session's segment,
 * or -1. The process must have one thread. */
int launch_recorder(const struct record_options *options, const char *collector_path,
                    struct error *error);

/* The path of a file in ../libexec/finegrind beside this program, released with free(); or NULL if
 * it is not there. */
char *launch_find_collector(const char *name, struct error *error);

/* Changes the settings of an engine that will run under qemu-user. */
void launch_allow_for_qemu(struct recording_settings *settings);

/* For the time in which a signal would leak a segment. Returns the mask to put back. */
sigset_t launch_block_signals(void);

#endif
