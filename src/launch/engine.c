#include "launch/engine.h"

#include "base/memory.h"
#include "launch/isolate.h"
#include "launch/start_recorder.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool describe_emulator(struct recording_settings *settings,
                              const struct qemu_command *emulator, struct error *error)
{
    launch_allow_for_qemu(settings);
    size_t room = sizeof settings->emulator - 1;
    return (size_t)snprintf(settings->emulator, room, "%s%c-cpu%c%s%c-L%c%s", emulator->qemu, 0, 0,
                            emulator->cpu, 0, 0, emulator->sysroot) < room ||
           error_set(error, "the paths of QEMU and the sysroot are too long; link to them from "
                            "shorter ones");
}

static void exec_engine(const char *engine, int segment, const char *program, char **arguments,
                        const struct qemu_command *emulator)
{
    VECTOR(char *) environment = {0};
    VECTOR_PUSH(&environment, memory_format(RECORDING_SESSION_VARIABLE "%d:%s", segment, program));
    for (char **variable = environ; variable && *variable; variable++)
        VECTOR_PUSH(&environment, memory_format("%c%s", RECORDING_HIDDEN_PREFIX, *variable));
    VECTOR_PUSH(&environment, NULL);
    if (emulator)
        qemu_command_exec(emulator, engine, arguments, environment.items);
    else
        execve(engine, arguments, environment.items);
    for (size_t i = 0; i < environment.count; i++)
        free(environment.items[i]);
    VECTOR_FREE(&environment);
}

void launch_engine(const struct record_options *options, const char *engine, const char *path,
                   const struct qemu_command *emulator, struct error *error)
{
    struct record_options prepared = *options;
    prepared.program = path;
    bool isolates = options->settings.isolate;
    if ((emulator && !describe_emulator(&prepared.settings, emulator, error)) ||
        (isolates && !isolate_prepare(&prepared, path, error)))
        return;
    int segment = launch_recorder(&prepared, engine, error);
    if (segment < 0)
        return;
    if (isolates)
        isolate_process(options);
    exec_engine(engine, segment, path, options->command, emulator);
    error_set(error, "cannot start %s: %s", emulator ? emulator->qemu : engine, strerror(errno));
}
