#include "sampler/program.h"

#include "base/clock.h"
#include "process/find_program.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

_Noreturn static void become_program(int channel, char **command,
                                     const struct inherited_state *state)
{
    uint64_t spin;
    if (TEMP_FAILURE_RETRY(read(channel, &spin, sizeof spin)) != sizeof spin)
        _exit(1);
    for (uint64_t start = clock_now(); clock_now() - start < spin;)
        continue;
    setrlimit(RLIMIT_NOFILE, &state->descriptors);
    sigaction(SIGCHLD, &state->on_child, NULL);
    sigprocmask(SIG_SETMASK, &state->signal_mask, NULL);
    execvp(command[0], command);
    int cause = errno;
    send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(1);
}

bool program_start(struct program *program, char **command, const struct inherited_state *state,
                   struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, "cannot start %s: %s", command[0], strerror(errno));
    *program = (struct program){fork(), ends[0]};
    if (program->pid == 0) {
        close(ends[0]);
        become_program(ends[1], command, state);
    }
    if (program->pid < 0) {
        error_set(error, "cannot start %s: %s", command[0], strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
    return program->pid > 0;
}

void program_release(struct program *program, uint64_t spin_nanoseconds)
{
    send(program->channel, &spin_nanoseconds, sizeof spin_nanoseconds, MSG_NOSIGNAL);
}

void program_cancel(struct program *program)
{
    close(program->channel);
    program->channel = -1;
    waitpid(program->pid, NULL, 0);
}

int program_exec_status(struct program *program, const char *name, struct error *error)
{
    int cause;
    bool failed = read(program->channel, &cause, sizeof cause) == sizeof cause;
    close(program->channel);
    program->channel = -1;
    if (!failed)
        return 0;
    error_set(error, "cannot run %s: %s", name,
              cause == ENOENT ? "its interpreter or dynamic loader is missing" : strerror(cause));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
