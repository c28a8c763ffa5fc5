/* Lets a child process end before its profile is written, so that a script's next command runs
 * meanwhile. The recorder of the first process waits for all such profiles before it writes its
 * own.
 *
 * All recorders of a run share a file in memory, and each late writer holds a read lock on it,
 * which the kernel drops however the writer ends. */
#ifndef FINEGRIND_RECORDER_LATE_PROFILES_H
#define FINEGRIND_RECORDER_LATE_PROFILES_H

#include <stdbool.h>

/* Returns the file, or -1, with which no profile is late. */
int late_profiles_open(void);

/* Fails if nobody is left to wait for the profile. Else follow it with late_profiles_end. */
bool late_profiles_begin(int file);
void late_profiles_end(int file, bool written);

/* Tells whether all were written. After the `last` wait, no more can begin. */
bool late_profiles_wait(int file, bool last);

#endif
