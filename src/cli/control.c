#include "cli/commands.h"
#include "process/control_channel.h"
#include "report/text.h"

#include <limits.h>
#include <string.h>

/* Replies quote the profiled command line, so each line is escaped. */
static void print_reply(char *reply)
{
    for (char *line; (line = strsep(&reply, "\n"));) {
        text_write(stdout, line);
        putchar('\n');
    }
}

static int list_runs(void)
{
    control_pids pids = {0};
    control_list(&pids);
    for (size_t i = 0; i < pids.count; i++) {
        struct error error;
        char *reply = control_send(pids.items[i], CONTROL_STATUS, NULL, &error);
        if (reply) {
            printf("%d: ", (int)pids.items[i]);
            reply[strcspn(reply, "\n")] = '\0';
            print_reply(reply);
        }
        free(reply);
    }
    if (pids.count == 0)
        command_note("none of your processes is under `finegrind record` or `finegrind sample`");
    VECTOR_FREE(&pids);
    return STATUS_OK;
}

static int run(int argc, char **argv)
{
    int count = options_parse(&control_command, argc, argv, NULL);
    if (count == 0)
        return list_runs();
    char *end;
    long pid = strtol(argv[0], &end, 10);
    enum control_command command;
    if (*end || pid <= 0 || pid > INT_MAX)
        return command_misused(&control_command, "'%s' is not a process id", argv[0]);
    if (count < 2 || !control_parse_command(argv[1], &command))
        return command_misused(&control_command,
                               "after the process id, give dump, zero, on, off or status");
    if (count > (command == CONTROL_DUMP ? 3 : 2))
        return command_misused(&control_command, "only dump takes a further word, its label");
    struct error error;
    char *reply = control_send((pid_t)pid, command, argv[2], &error);
    if (!reply)
        return command_fail("%s", error.message);
    print_reply(reply);
    free(reply);
    return STATUS_OK;
}

static const struct option_group groups[] = {{0}};

static const struct command_example examples[] = {
    {"finegrind control", "list the processes that can be steered"},
    {"finegrind control 4321 zero", "forget the cost so far, such as a server's start-up"},
    {"finegrind control 4321 dump warm", "write the cost since then, labelled 'warm'"},
    {0},
};

const struct command control_command = {
    .name = "control",
    .summary = "steer a running record or sample",
    .usage = "PID dump [LABEL]\nPID zero|on|off|status",
    .description =
        "Steers the profiling of process PID, and returns when the command has taken "
        "effect. 'dump' writes the cost so far to a numbered file and starts afresh, "
        "'zero' discards it, 'off' and 'on' pause and resume, and 'status' describes the "
        "run. Only the user who started the profiling can steer it. Without arguments, "
        "lists that user's runs.",
    .groups = groups,
    .examples = examples,
    .run = run,
};
