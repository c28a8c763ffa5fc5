/* Lets the front ends link in a build that has no recorder; launch.c takes precedence. */
#include "recording/launch.h"

__attribute__((weak)) int launch_recording(const struct record_options *options,
                                           struct error *error)
{
    error_set(error, "this build has no recorder, so it cannot run %s", options->command[0]);
    return 1;
}
