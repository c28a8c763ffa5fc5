#include "launch/launch.h"

#include "base/memory.h"
#include "launch/arm.h"
#include "launch/isolate.h"
#include "launch/start_recorder.h"
#include "process/descriptors.h"
#include "process/find_program.h"
#include "protocol/program.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool can_load(const char *path, bool *is_arm, int *status, struct error *error)
{
    static struct program program;
    int result = program_resolve(&program, path);
    *is_arm = program.path == path && launch_is_arm(program.machine);
    if (result)
        *status = result == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    return !result || error_set(error, "%s %s", program.path, program.problem);
}

/* Returns only on failure. */
static void exec_engine(const char *engine, int segment, const char *program, char **arguments)
{
    VECTOR(char *) environment = {0};
    VECTOR_PUSH(&environment, memory_format(RECORDING_SESSION_VARIABLE "%d:%s", segment, program));
    for (char **variable = environ; variable && *variable; variable++)
        VECTOR_PUSH(&environment, memory_format("%c%s", RECORDING_HIDDEN_PREFIX, *variable));
    VECTOR_PUSH(&environment, NULL);
    execve(engine, arguments, environment.items);
    for (size_t i = 0; i < environment.count; i++)
        free(environment.items[i]);
    VECTOR_FREE(&environment);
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
    struct record_options prepared = *options;
    bool isolates = options->settings.isolate;
    int segment = engine && (!isolates || isolate_prepare(&prepared, program, error))
                      ? launch_recorder(&prepared, engine, error)
                      : -1;
    if (segment >= 0) {
        if (isolates)
            isolate_process(options);
        exec_engine(engine, segment, program, options->command);
        error_set(error, "cannot start %s: %s", engine, strerror(errno));
    }
    free(engine);
    free(program);
    return status;
}
