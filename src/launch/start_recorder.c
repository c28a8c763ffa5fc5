#include "launch/start_recorder.h"

#include "base/memory.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

char *launch_find_collector(const char *name, struct error *error)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (!program) {
        error_set(error, "cannot read /proc/self/exe: %s; mount /proc", strerror(errno));
        return NULL;
    }
#ifdef FINEGRIND_BOARD
    char *path = memory_format("%s/finegrind-%s", dirname(program), name);
    const char *cure = "copy it there from where `make board` has put it";
#else
    char *path = memory_format("%s/libexec/finegrind/%s", dirname(dirname(program)), name);
    const char *cure = "build or install finegrind again";
#endif
    free(program);
    if (strlen(path) < RECORDING_PATH_BYTES && access(path, R_OK) == 0)
        return path;
    error_set(error, "%s is missing; %s", path, cure);
    free(path);
    return NULL;
}

sigset_t launch_block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    return before;
}

void launch_allow_for_qemu(struct recording_settings *settings)
{
    /* QEMU cannot follow a stack that grows. */
    const rlim_t most_stack_bytes = 256 << 20;
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    if (!settings->main_stack_bytes)
        settings->main_stack_bytes = MIN(stack.rlim_cur, most_stack_bytes);
    settings->is_under_qemu = true;
}

/* Orphans come back to such a process as ordinary children. */
static bool adopts_orphans(void)
{
    int subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
    return subreaper || getpid() == 1;
}

/* The middle process, whose end leaves the recorder to init. Where it would be left to the program
 * instead, this process stays and adopts every recorder itself. */
static _Noreturn void detach_recorder(const struct record_options *options, struct session session,
                                      struct recording_output *output, bool stay, int ready)
{
    pid_t program = (pid_t)session.shared->pid;
    setsid();
    if (stay)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t recorder = fork();
    if (recorder == 0)
        recorder_main(options, session, output, program, ready);
    if (recorder < 0)
        dprintf(ready, "cannot start the recorder: %s; check `ulimit -u`", strerror(errno));
    if (stay) {
        session_detach(&session);
        closefrom(0);
        while (wait(NULL) > 0 || errno == EINTR)
            continue;
    }
    _exit(0);
}

static bool start_recorder(const struct record_options *options, struct session session,
                           struct recording_output *output, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, "cannot start the recorder: %s", strerror(errno));
    bool stay = adopts_orphans();
    /* A child with no exit signal raises no SIGCHLD, and a plain wait does not see it. */
    pid_t middle = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
    /* qemu-user, which runs the containers of other processors, knows no such child. */
    if (middle < 0 && errno == EINVAL) {
        launch_allow_for_qemu(&session.shared->settings);
        middle = fork();
    }
    if (middle == 0)
        detach_recorder(options, session, output, stay,
                        fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (middle < 0)
        error_set(error, "cannot start the recorder: %s; check `ulimit -u`", strerror(errno));
    close(ends[1]);
    ssize_t length = 0;
    if (middle > 0) {
        length = TEMP_FAILURE_RETRY(read(ends[0], error->message, sizeof error->message - 1));
        error->message[length > 0 ? length : 0] = '\0';
        if (!stay)
            TEMP_FAILURE_RETRY(waitpid(middle, NULL, __WALL));
    }
    close(ends[0]);
    return middle > 0 && length == 0;
}

int launch_recorder(const struct record_options *options, const char *collector_path,
                    struct error *error)
{
    struct record_options derived = *options;
    derived.settings.follows_exec = options->trace_children;
    recording_derive_settings(&derived.settings);
    struct recording_output *output = recording_output_open(&derived, getpid(), error);
    if (!output)
        return -1;
    struct session session;
    int segment = -1;
    /* A recorder ends when its program does. A signal sent to both must not cost the profile. */
    sigset_t before = launch_block_signals();
    if (session_create(&session, &derived.settings, getpid(), collector_path, error)) {
        session.shared->instrumenting = derived.instrument_at_start;
        if (start_recorder(&derived, session, output, error))
            segment = session.segment.id;
        session_detach(&session);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    recording_output_free(output);
    return segment;
}
