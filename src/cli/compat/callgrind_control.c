/* The `callgrind_control` link: that script's options and output, over finegrind's own channel. */
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/compat/thread_status.h"
#include "process/control_channel.h"
#include "process/procfs.h"
#include "protocol/options.h"
#include "report/text.h"

#include <limits.h>
#include <string.h>

struct request {
    enum control_command command;
    const char *hint;
    int commands_given;
    bool kill, version;
    struct thread_view view;
    const char *ignored;
};

static bool choose(struct request *request, enum control_command command)
{
    request->command = command;
    request->commands_given++;
    return true;
}

static bool parse_dump(void *field, const char *value, struct error *error)
{
    (void)error;
    ((struct request *)field)->hint = value;
    return choose(field, CONTROL_DUMP);
}

static bool parse_zero(void *field, const char *value, struct error *error)
{
    return value ? error_set(error, "this option takes no value") : choose(field, CONTROL_ZERO);
}

static bool parse_instrumentation(void *field, const char *value, struct error *error)
{
    if (strcmp(value, "on") != 0 && strcmp(value, "off") != 0)
        return error_set(error, "give on or off");
    return choose(field, strcmp(value, "on") == 0 ? CONTROL_ON : CONTROL_OFF);
}

static bool parse_events(void *field, const char *value, struct error *error)
{
    (void)error;
    ((struct thread_view *)field)->counters = true;
    ((struct thread_view *)field)->events = value;
    return true;
}

#define AT(field) offsetof(struct request, field)
static const struct command_option options[] = {
    {"stat", 's', NULL, OPTION_FLAG, AT(view.statistics), "show statistics", NULL},
    {"back", 'b', NULL, OPTION_FLAG, AT(view.backtrace), "show each thread's open calls", NULL},
    {"events", 'e', NULL, OPTION_CUSTOM, AT(view), "show the counters; -e Ir,Dr picks some",
     parse_events},
    {"dump", 'd', NULL, OPTION_CUSTOM, 0, "write a part; --dump=TEXT labels it", parse_dump},
    {"zero", 'z', NULL, OPTION_CUSTOM, 0, "forget the cost so far", parse_zero},
    {"instr", 'i', "on|off", OPTION_CUSTOM, 0, "start or stop counting", parse_instrumentation},
    {"kill", 'k', NULL, OPTION_FLAG, AT(kill), "end the program; its profile is still written",
     NULL},
    {"version", 0, NULL, OPTION_FLAG, AT(version), "show the version", NULL},
    {"vgdb-prefix", 0, "PREFIX", OPTION_TEXT, AT(ignored), NULL, NULL},
    {0},
};

/* The list after -e is optional, and told from a pid or a program's name by its first event. */
static void join_event_lists(int *argc, char **argv)
{
    static const char *const events[] = {
#define X(name) #name,
        RECORDING_EVENTS(X)
#undef X
    };
    for (int i = 1; i + 1 < *argc; i++) {
        size_t length = strcspn(argv[i + 1], ",");
        for (size_t event = 0; event < COUNT_OF(events) && strcmp(argv[i], "-e") == 0; event++)
            if (strlen(events[event]) == length &&
                memcmp(events[event], argv[i + 1], length) == 0) {
                argv[i] = memory_format("--events=%s", argv[i + 1]);
                memmove(argv + i + 1, argv + i + 2, (size_t)(--*argc - i) * sizeof *argv);
            }
    }
}

/* With or without the folder. */
static bool runs_program(pid_t pid, const char *name)
{
    char program[PATH_MAX];
    procfs_read((struct task){pid, pid}, "cmdline", program, sizeof program);
    size_t length = strlen(name);
    if (!length || length > strlen(program))
        return false;
    const char *tail = program + strlen(program) - length;
    return strcmp(tail, name) == 0 && (tail == program || tail[-1] == '/');
}

/* Appends the run with this pid, or those of this program. */
static bool find_runs(const char *name, control_pids *found)
{
    size_t before = found->count;
    char *end;
    long pid = strtol(name, &end, 10);
    if (!*end && pid > 0 && pid <= INT_MAX) {
        struct error error;
        char *reply = control_send((pid_t)pid, CONTROL_STATUS, NULL, &error);
        if (reply)
            VECTOR_PUSH(found, (pid_t)pid);
        free(reply);
        return found->count > before;
    }
    control_pids all = {0};
    control_list(&all);
    for (size_t i = 0; i < all.count; i++)
        if (runs_program(all.items[i], name))
            VECTOR_PUSH(found, all.items[i]);
    VECTOR_FREE(&all);
    return found->count > before;
}

static bool steer(const struct request *request, pid_t pid)
{
    char *command = procfs_command(pid);
    text_print(stdout, "PID %d: %s", (int)pid, command);
    free(command);
    putchar('\n');
    const struct thread_view *view = &request->view;
    bool shows = view->statistics || view->counters || view->backtrace;
    if (!shows && !request->commands_given)
        return true;
    struct error error;
    const char *hint = shows ? CONTROL_THREADS_HINT : request->hint;
    char *reply = control_send(pid, request->command, hint, &error);
    bool succeeded = reply != NULL;
    if (!succeeded)
        command_note("%s", error.message);
    else if (shows)
        thread_status_print(stdout, reply, view);
    else
        puts("  OK.");
    free(reply);
    return succeeded;
}

static int steer_named(const struct request *request, char **names, int name_count)
{
    control_pids pids = {0};
    int status = STATUS_OK;
    if (!name_count)
        control_list(&pids);
    for (int i = 0; i < name_count; i++)
        if (!find_runs(names[i], &pids))
            status = command_fail("Callgrind task with PID/name '%s' not detected.", names[i]);
    bool all_found = status == STATUS_OK;
    for (size_t i = 0; i < pids.count && all_found; i++)
        if (!steer(request, pids.items[i]))
            status = STATUS_BAD_INPUT;
    if (!pids.count && !name_count)
        puts("No active callgrind runs detected.");
    VECTOR_FREE(&pids);
    return status;
}

static int run(int argc, char **argv)
{
    struct request request = {.command = CONTROL_STATUS};
    join_event_lists(&argc, argv);
    int name_count = options_parse(&callgrind_control_command, argc, argv, &request);
    if (request.version) {
        puts("callgrind_control-" VALGRIND_VERSION "+finegrind");
        return STATUS_OK;
    }
    if (request.kill)
        choose(&request, CONTROL_KILL);
    bool shows = request.view.statistics || request.view.counters || request.view.backtrace;
    if (request.commands_given + shows > 1)
        return command_misused(&callgrind_control_command, "give one action at a time");
    return steer_named(&request, argv, name_count);
}

const struct command callgrind_control_command = {
    .name = "callgrind_control",
    .summary = "steer a running profile with callgrind_control's options",
    .usage = "[OPTION]... [PID|PROGRAM]...",
    .description = "Acts on the named runs of finegrind, or on all of this user's. Without an "
                   "option, lists them.",
    .groups = (const struct option_group[]){{NULL, options, 0}, {0}},
    .examples =
        (const struct command_example[]){
            {"callgrind_control -i on 4321", "Start counting, after --instr-atstart=no."},
            {"callgrind_control --dump=warm server", "Write the cost so far, labelled warm."},
            {0},
        },
    .is_link = true,
    .run = run,
};
