#include "cli/commands.h"
#include "cli/inputs.h"
#include "output/output_name.h"
#include "report/text/summary.h"
#include "sampler/sampler.h"
#include "stacks/events.h"

#include <ctype.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define LONGEST_SECONDS 1e9

struct settings {
    struct sample_options sample;
    struct input_settings input; /* for where files are looked up */
    bool quiet;
};

static void summarize(const struct profile *profile, const char *path, const char *overview)
{
    command_note("%s", overview);
    summary_print(stderr, profile, path);
}

static bool parse_pids(void *field, const char *value, struct error *error)
{
    do {
        char *end;
        long pid = strtol(value, &end, 10);
        if (!isdigit((unsigned char)*value) || pid <= 0 || pid > INT_MAX || !strchr(", \n", *end))
            return error_set(error, "give process ids, such as 4321 or 4321,4400");
        VECTOR_PUSH((id_list *)field, (pid_t)pid);
        value = end + strspn(end, ", \n");
    } while (*value);
    return true;
}

static bool check_processors(const struct sample_options *options, struct error *error)
{
    const char *name = options->all ? "--all" : "--cgroup";
    if (options->all + !!options->cgroup + !!options->pids.count > 1)
        return error_set(error, "give only one of --all, --cgroup and --pid");
    if (options->wall || options->method == METHOD_PTRACE || !options->children)
        return error_set(error,
                         "%s samples whatever the processors run, so leave out --wall, "
                         "--method=ptrace and --trace-children=no",
                         name);
    return true;
}

static bool check_target(const struct sample_options *options, struct error *error)
{
    if (samples_processors(options) && !check_processors(options, error))
        return false;
    if (!samples_processors(options) && !options->pids.count == !options->command)
        return error_set(error, "give either a program to run or --pid, or else --all or --cgroup");
    if (options->repeat == 0 || (options->repeat > 1 && !options->command))
        return error_set(error, "--repeat needs a number from 1, and a program to run");
    if (options->delay > LONGEST_SECONDS || options->duration > LONGEST_SECONDS ||
        options->dump_every > LONGEST_SECONDS)
        return error_set(error, "--delay, --duration and --dump-every take at most %.0f seconds",
                         LONGEST_SECONDS);
    if (options->paused && options->delay > 0)
        return error_set(error, "--delay starts sampling by itself, so leave out --paused");
    return true;
}

static bool check_sampling(const struct sample_options *options, struct error *error)
{
    struct sample_event event;
    if (!sample_event_find(options->event, &event, error))
        return false;
    if (options->frequency == 0 || options->frequency > SAMPLE_HIGHEST_FREQUENCY)
        return error_set(error, "--frequency takes 1 to %d samples a second",
                         SAMPLE_HIGHEST_FREQUENCY);
    if (options->stack_bytes > SAMPLE_LARGEST_STACK_COPY)
        return error_set(
            error, "--stack-size takes at most %d bytes; --method=ptrace reads stacks of any size",
            SAMPLE_LARGEST_STACK_COPY);
    if (event.is_clock && options->period)
        return error_set(error, "--period counts an --event; for the clock give --frequency");
    if (!event.is_clock && (options->wall || options->method == METHOD_PTRACE))
        return error_set(error, "--wall and --method=ptrace go by the clock, so leave out --event");
    if (event.kernel_only && !options->kernel)
        return error_set(error, "%s happen only in the kernel, so leave out --kernel=no",
                         options->event);
    return true;
}

/* The caller sees the program's own end, by a signal too; the core dump stays the program's. */
static int pass_on(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    raise(number);
    return 128 + number;
}

static int run(int argc, char **argv)
{
    struct settings settings = {.sample = {.output = OUTPUT_NAME_DEFAULT,
                                           .frequency = SAMPLE_DEFAULT_FREQUENCY,
                                           .repeat = 1,
                                           .kernel = true,
                                           .children = true,
                                           .note = command_note}};
    struct sample_options *options = &settings.sample;
    options->command = options_parse(&sample_command, argc, argv, &settings) > 0 ? argv : NULL;
    options->search = &settings.input.search;
    options->summarize = settings.quiet ? NULL : summarize;
    struct error error;
    int status;
    if (check_target(options, &error) && check_sampling(options, &error)) {
        struct sample_outcome outcome = sampler_run(options, &error);
        if (outcome.failure)
            command_note("%s", error.message);
        status = outcome.failure ? outcome.failure : pass_on(outcome.wait_status);
    } else {
        status = command_misused(&sample_command, "%s", error.message);
    }
    VECTOR_FREE(&options->pids);
    input_settings_free(&settings.input);
    return status;
}

#define FIELD(name) offsetof(struct settings, sample.name)

static const struct command_option own_options[] = {
    {"output", 'o', "FILE", OPTION_TEXT, FIELD(output),
     "the profile to write (default callgrind.out.%p); %p is the process id, %q{VAR} a variable",
     NULL},
    {"pid", 'p', "N,...", OPTION_CUSTOM, FIELD(pids),
     "attach to running processes, and leave them running; may be repeated", parse_pids},
    {"all", 'a', NULL, OPTION_FLAG, FIELD(all),
     "sample every process and the kernel, for as long as any PROGRAM runs", NULL},
    {"cgroup", 0, "PATH", OPTION_TEXT, FIELD(cgroup),
     "likewise for one control group: a container, or a service", NULL},
    {"quiet", 'q', NULL, OPTION_FLAG, offsetof(struct settings, quiet), "print no summary", NULL},
    {0},
};

static const struct command_option when_options[] = {
    {"duration", 0, "SECONDS", OPTION_REAL, FIELD(duration), "stop sampling after this long", NULL},
    {"delay", 0, "SECONDS", OPTION_REAL, FIELD(delay), "start sampling after this long", NULL},
    {"paused", 0, NULL, OPTION_FLAG, FIELD(paused), "start sampling at 'finegrind control PID on'",
     NULL},
    {"dump-every", 0, "SECONDS", OPTION_REAL, FIELD(dump_every),
     "write FILE.1, FILE.2 and so on at this interval, each with the samples since the last", NULL},
    {"repeat", 0, "N", OPTION_COUNT, FIELD(repeat), "run the program N times and pool the samples",
     NULL},
    {0},
};

static const struct command_option what_options[] = {
    {"frequency", 'F', "HZ", OPTION_COUNT, FIELD(frequency), "samples a second (default 999)",
     NULL},
    {"wall", 0, NULL, OPTION_FLAG, FIELD(wall), "count the time that threads wait, too", NULL},
    {"event", 'e', "NAME", OPTION_TEXT, FIELD(event),
     "sample cycles, instructions, cache-misses, branch-misses, page-faults or another of perf's "
     "events, in place of the clock",
     NULL},
    {"period", 0, "N", OPTION_COUNT, FIELD(period),
     "sample every Nth event, in place of a frequency", NULL},
    {"kernel", 0, "yes|no", OPTION_YES_NO, FIELD(kernel),
     "sample the kernel too, where permitted (default yes)", NULL},
    {"trace-children", 0, "yes|no", OPTION_YES_NO, FIELD(children),
     "sample child processes too, into the same profile (default yes)", NULL},
    {"separate-threads", 0, "yes|no", OPTION_YES_NO, FIELD(separate_threads),
     "keep threads apart, for the readers' --thread=TID (default no)", NULL},
    {"method", 0, "auto|perf|ptrace", OPTION_CHOICE, FIELD(method),
     "by default perf events, or ptrace where they are denied", NULL},
    {"stack-size", 0, "BYTES", OPTION_COUNT, FIELD(stack_bytes),
     "how much of each stack perf events copy (default 16 to 60 KiB, as `ulimit -l` allows)", NULL},
    {0},
};

static const struct option_group groups[] = {
    {NULL, own_options, 0},
    {"When", when_options, 0},
    {"What", what_options, 0},
    {"Finding files", symbol_options, offsetof(struct settings, input)},
    {0},
};

static const struct command_example examples[] = {
    {"finegrind sample ./program", "where its CPU time goes"},
    {"finegrind sample --pid 4321 --duration 10", "ten seconds of a running server"},
    {"sudo finegrind sample --all --duration 10", "ten seconds of the whole machine"},
    {"finegrind sample --wall ./program", "where it waits, too"},
    {"finegrind sample --repeat 50 ./program", "a program too short for one run"},
    {0},
};

const struct command sample_command = {
    .name = "sample",
    .summary = "measure where a program spends its time, at almost no cost",
    .usage = "[OPTION]... [--] PROGRAM [ARGUMENT]...\n[OPTION]... --pid N,...\n[OPTION]... "
             "--all|--cgroup=PATH [[--] PROGRAM [ARGUMENT]...]",
    .description =
        "Takes the whole call stack of a program about a thousand times a second, in all its "
        "threads, children and libraries. The program needs no rebuild and no frame pointers. "
        "The profile is written when the program ends, the duration is over or you press Ctrl-C.",
    .groups = groups,
    .examples = examples,
    .runs_program = true,
    .run = run,
};
