#include "sampler/session.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/output.h"
#include "output/output_name.h"
#include "process/control_channel.h"
#include "process/find_program.h"
#include "sampler/program.h"
#include "sampler/tracer.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEVER UINT64_MAX
#define LONGEST_STOP_WAIT (100 * MILLISECOND)
#define END_CHECK_INTERVAL (20 * MILLISECOND)

/* The descriptors that the loop waits for. `control` takes the id of either process, since a
 * shell's $! gives the sampler's. */
enum {
    WAIT_SIGNALS,
    WAIT_PERF,
    WAIT_EXEC,
    WAIT_CONTROL_OF_TARGET,
    WAIT_CONTROL_OF_SAMPLER,
    WAIT_COUNT
};

struct driver {
    struct session session;
    struct inherited_state inherited;
    struct program program;
    struct pollfd waits[WAIT_COUNT];
    uint64_t start_at, stop_at, next_end_check;
    bool target_ended, interrupted, written;
    struct sample_outcome outcome;
    struct error *error;
};

static uint64_t earlier(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static uint64_t now_within_duration(const struct driver *driver)
{
    return earlier(clock_now(), driver->stop_at);
}

static void take_over_process(struct driver *driver)
{
    sigset_t signals;
    sigemptyset(&signals);
    static const int handled[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaddset(&signals, handled[i]);
    /* Under nohup the run is meant to survive a hang-up, and a blocked signal is never ignored. */
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler == SIG_IGN)
        sigdelset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, &driver->inherited.signal_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &driver->inherited.on_child);
    for (int i = 0; i < WAIT_COUNT; i++)
        driver->waits[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    driver->waits[WAIT_SIGNALS].fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

    getrlimit(RLIMIT_NOFILE, &driver->inherited.descriptors);
    rlim_t most = driver->inherited.descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
}

static void close_wait(struct driver *driver, int which)
{
    if (driver->waits[which].fd >= 0)
        close(driver->waits[which].fd);
    driver->waits[which].fd = -1;
}

static void listen_for_control(struct driver *driver, int which, pid_t pid)
{
    struct error error;
    close_wait(driver, which);
    driver->waits[which].fd = control_listen(pid, &error);
    if (driver->waits[which].fd < 0 && which == WAIT_CONTROL_OF_TARGET && driver->session.runs == 1)
        driver->session.options->note("%s", error.message);
}

static void reply_with_dump(struct session *session, struct control_request *request)
{
    struct error error;
    char *trigger = memory_format("dump%s%s", request->hint[0] ? " " : "", request->hint);
    char *path = dump_write(session, trigger, false, &error);
    control_reply(request, path != NULL, "%s%s", path ? "wrote " : "", path ? path : error.message);
    free(path);
    free(trigger);
}

static void serve_control(struct driver *driver, int listener)
{
    struct session *session = &driver->session;
    struct control_request request;
    if (!control_receive(listener, &request))
        return;
    uint64_t now = now_within_duration(driver);
    sources_flush(session, now);
    if (request.command == CONTROL_DUMP) {
        reply_with_dump(session, &request);
    } else if (request.command == CONTROL_ZERO) {
        dump_discard(session);
        control_reply(&request, true, "the samples so far are discarded");
    } else if (request.command == CONTROL_STATUS) {
        char *method = dump_describe_method(session);
        control_reply(&request, true,
                      "sampling process %d: %s\nsampling is %s: %s\n%" PRId64
                      " samples since the last of %u dumps",
                      (int)session->target, session->command,
                      session->samples.sampling ? "on" : "off", method,
                      session->samples.tally.samples, session->dump_count);
        free(method);
    } else {
        driver->start_at = NEVER;
        sources_set_sampling(session, request.command == CONTROL_ON, now);
        control_reply(&request, true, "sampling is %s",
                      request.command == CONTROL_ON ? "on" : "off");
    }
}

static void serve_signals(struct driver *driver)
{
    struct session *session = &driver->session;
    struct signalfd_siginfo signals[8];
    ssize_t bytes = read(driver->waits[WAIT_SIGNALS].fd, signals, sizeof signals);
    for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *signals; i++) {
        if (signals[i].ssi_signo == SIGCHLD)
            continue;
        driver->interrupted = true;
        /* What the terminal sends reaches a launched program by itself. */
        if (session->options->command && !driver->target_ended && signals[i].ssi_code != SI_KERNEL)
            kill(session->target, (int)signals[i].ssi_signo);
    }
    int status;
    for (pid_t id; (id = waitpid(-1, &status, __WALL | WNOHANG)) > 0;) {
        if (session->traced)
            tracer_handle(&session->samples, id, status);
        if (id == session->target && !WIFSTOPPED(status)) {
            driver->target_ended = true;
            driver->outcome.wait_status = session->options->command ? status : 0;
        }
    }
}

static void serve_until(struct driver *driver, uint64_t deadline)
{
    uint64_t now = clock_now();
    uint64_t wait = deadline > now ? deadline - now : 0;
    struct timespec timeout = {(time_t)(wait / SECOND), (long)(wait % SECOND)};
    struct pollfd *waits = driver->waits;
    waits[WAIT_PERF].fd = driver->session.perf ? perf_source_descriptor(driver->session.perf) : -1;
    waits[WAIT_EXEC].fd = driver->program.channel;
    if (ppoll(waits, WAIT_COUNT, deadline == NEVER ? NULL : &timeout, NULL) <= 0)
        return;
    if (waits[WAIT_EXEC].revents) {
        driver->outcome.failure = program_exec_status(
            &driver->program, driver->session.options->command[0], driver->error);
        /* The time so far was ours, and must not look as if it were missing from the profile. */
        if (driver->session.perf)
            perf_source_take_count(driver->session.perf);
    }
    if (waits[WAIT_SIGNALS].revents)
        serve_signals(driver);
    for (int i = WAIT_CONTROL_OF_TARGET; i < WAIT_COUNT; i++)
        if (waits[i].revents)
            serve_control(driver, waits[i].fd);
}

static bool is_over(struct driver *driver, uint64_t now)
{
    bool attached = !driver->session.options->command;
    if (attached && now >= driver->next_end_check) {
        driver->next_end_check = now + END_CHECK_INTERVAL;
        driver->target_ended |= procfs_has_ended(driver->session.target);
    }
    /* A launched program decides for itself whether an interrupt ends it. */
    return driver->program.channel < 0 &&
           (driver->target_ended || now >= driver->stop_at || (attached && driver->interrupted));
}

static void sample_one_run(struct driver *driver)
{
    struct session *session = &driver->session;
    for (;;) {
        uint64_t now = now_within_duration(driver);
        if (now >= driver->start_at) {
            sources_set_sampling(session, true, driver->start_at);
            driver->start_at = NEVER;
        }
        if (is_over(driver, now))
            break;
        uint64_t next_poll = sources_poll(session, now);
        serve_until(driver, earlier(next_poll, earlier(driver->start_at, driver->stop_at)));
    }
    close_wait(driver, WAIT_CONTROL_OF_TARGET);
    close_wait(driver, WAIT_CONTROL_OF_SAMPLER);
    sources_close(session, now_within_duration(driver));
    /* A thread that was asked to stop may need its system call restarted. */
    for (uint64_t end = clock_now() + LONGEST_STOP_WAIT;
         tracer_awaits_stops(&session->samples) && clock_now() < end;)
        serve_until(driver, end);
}

static char *join_words(char **words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return memory_join((const char *const *)words, count, " ");
}

static bool prepare_output(struct session *session, struct error *error)
{
    const struct sample_options *options = session->options;
    if (session->output_path)
        return true;
    session->command =
        options->command ? join_words(options->command) : procfs_command(session->target);
    session->output_path = output_name_expand(
        options->output, (struct output_name_values){.pid = session->target, .sequence = 1}, error);
    return session->output_path && output_check(session->output_path, error);
}

static bool find_target(struct driver *driver)
{
    struct session *session = &driver->session;
    const struct sample_options *options = session->options;
    if (options->command) {
        bool started =
            program_start(&driver->program, options->command, &driver->inherited, driver->error);
        session->target = driver->program.pid;
        return started;
    }
    session->target = (pid_t)procfs_status_number((pid_t)options->pid, "Tgid");
    if (session->target <= 0 || procfs_has_ended(session->target))
        return error_set(driver->error,
                         "there is no process %" PRIu64 "; find the id with ps or pgrep",
                         options->pid);
    return true;
}

static bool start_run(struct driver *driver)
{
    struct session *session = &driver->session;
    const struct sample_options *options = session->options;
    if (!find_target(driver))
        return false;
    if (!prepare_output(session, driver->error) || !sources_open(session, driver->error)) {
        if (options->command)
            program_cancel(&driver->program);
        return false;
    }
    session->runs++;
    driver->target_ended = false;
    listen_for_control(driver, WAIT_CONTROL_OF_TARGET, session->target);
    listen_for_control(driver, WAIT_CONTROL_OF_SAMPLER, getpid());
    uint64_t start = clock_now() + (uint64_t)(options->delay * SECOND);
    driver->start_at = options->delay > 0 ? start : NEVER;
    driver->stop_at =
        options->duration > 0 ? start + (uint64_t)(options->duration * SECOND) : NEVER;
    sources_set_sampling(session, !options->paused && options->delay == 0, start);
    /* Otherwise each run of a short program would be sampled at the same few moments. Steps of the
     * golden ratio spread any number of runs evenly over the period. */
    uint64_t spin = session->samples.period * ((session->runs - 1) * 618 % 1000) / 1000;
    if (options->command)
        program_release(&driver->program, spin);
    return true;
}

static bool runs_again(const struct driver *driver)
{
    const struct session *session = &driver->session;
    return session->runs < session->options->repeat && !driver->interrupted &&
           !driver->outcome.failure && driver->outcome.wait_status == 0;
}

static void write_last_dump(struct driver *driver)
{
    if (driver->written || driver->outcome.failure)
        return;
    driver->written = true;
    char *path = dump_write(&driver->session,
                            driver->target_ended ? "Program termination" : "End of sampling", true,
                            driver->error);
    driver->outcome.failure = path ? 0 : 1;
    free(path);
}

static void run_all(struct driver *driver)
{
    const struct sample_options *options = driver->session.options;
    do {
        if (!start_run(driver)) {
            if (driver->session.runs > 0)
                write_last_dump(driver);
            driver->outcome.failure = 1;
            return;
        }
        sample_one_run(driver);
        /* After --duration the profile is wanted now, not when the program ends. */
        if (!runs_again(driver))
            write_last_dump(driver);
        while (options->command && !driver->target_ended)
            serve_until(driver, NEVER);
    } while (runs_again(driver));
    write_last_dump(driver);
    if (driver->session.runs < options->repeat && !driver->outcome.failure && !driver->interrupted)
        options->note("stopped after run %" PRIu64 " of %" PRIu64 ", because the program failed",
                      driver->session.runs, options->repeat);
}

struct sample_outcome sampler_run(struct sample_options *options, struct error *error)
{
    struct driver driver = {.session.options = options, .program.channel = -1, .error = error};
    struct session *session = &driver.session;
    if (!sample_event_find(options->event, &session->event, error))
        return (struct sample_outcome){.failure = 1};
    if (options->command)
        free(find_program(options->command[0], &driver.outcome.failure, error));
    if (driver.outcome.failure)
        return driver.outcome;
    options->search->offline = true;
    samples_init(&session->samples, options);
    take_over_process(&driver);
    run_all(&driver);
    close_wait(&driver, WAIT_SIGNALS);
    samples_free(&session->samples);
    free(session->command);
    free(session->output_path);
    return driver.outcome;
}
