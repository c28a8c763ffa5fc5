#include "launch/launch.h"

#include "launch/arm.h"
#include "launch/engine.h"
#include "launch/start_recorder.h"
#include "process/descriptors.h"
#include "process/find_program.h"
#include "protocol/program.h"

#include <errno.h>
#include <stdlib.h>

static bool can_load(const char *path, bool *is_arm, int *status, struct error *error)
{
    static struct program program;
    int result = program_resolve(&program, path);
    *is_arm = program.path == path && launch_needs_qemu(program.machine);
    if (result)
        *status = result == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    return !result || error_set(error, "%s %s", program.path, program.problem);
}

/* Only x86 instructions are described to the model of a core. */
static bool can_serve(const struct record_options *options, bool is_arm, struct error *error)
{
#if defined(__aarch64__)
    is_arm = true;
#endif
    return !is_arm || !options->settings.cycles ||
           error_set(error, "--cycles is not available for ARM programs; --cache-sim=yes "
                            "--branch-sim=yes give the cruder estimate CEst");
}

int launch_recording(const struct record_options *options, struct error *error)
{
    int status = EXIT_FAILURE;
    char *program =
        descriptors_suffice(error) ? find_program(options->command[0], &status, error) : NULL;
    bool is_arm = false;
    char *engine = program && can_load(program, &is_arm, &status, error)
                       ? launch_find_collector("engine", error)
                       : NULL;
    if (!can_serve(options, is_arm, error))
        status = STATUS_BAD_OPTION;
    else if (is_arm)
        status = launch_arm(options, program, error);
    else if (engine)
        launch_engine(options, engine, program, NULL, error);
    free(engine);
    free(program);
    return status;
}
