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

int launch_recording(const struct record_options *options, struct error *error)
{
    int status = EXIT_FAILURE;
    char *program =
        descriptors_suffice(error) ? find_program(options->command[0], &status, error) : NULL;
    bool is_arm = false;
    char *engine = program && can_load(program, &is_arm, &status, error)
                       ? launch_find_collector("engine", error)
                       : NULL;
    if (is_arm)
        status = launch_arm(options, program, error);
    else if (engine)
        launch_engine(options, engine, program, NULL, error);
    free(engine);
    free(program);
    return status;
}
