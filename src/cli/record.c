/* finegrind record: an exact profile. */
#include "cli/commands.h"
#include "cli/record_options.h"
#include "launch/launch.h"

static int run(int argc, char **argv)
{
    static struct record_request request;
    struct error error;
    record_request_init(&request, COMPAT_NONE);
    if (options_parse(&record_command, argc, argv, &request) == 0)
        return command_misused(&record_command, "name a program to profile");
    if (!record_request_finish(&request, argv, &error))
        return command_misused(&record_command, "%s", error.message);
    int status = launch_recording(&request.options, &error);
    command_note("%s", error.message);
    return status;
}

const struct command record_command = {
    .name = "record",
    .summary = "run a program and count every instruction and call",
    .usage = "[OPTION]... [--] PROGRAM [ARGUMENT]...",
    .description = "Runs PROGRAM, unmodified, and writes an exact profile in Callgrind's format. "
                   "The program keeps its standard streams and its exit status. Every option of "
                   "Callgrind's is taken under Callgrind's name. Defaults stand in [brackets].",
    .groups =
        (const struct option_group[]){
            {"Output", record_own_options, 0},
            {NULL, record_file_options, 0},
            {"Running", record_run_options, 0},
            {"What to count", record_collection_options, 0},
            {"Parts", record_dump_options, 0},
            {"Calls and threads", record_context_options, 0},
            {"Simulation", record_cycles_options, 0},
            {NULL, record_simulation_options, 0},
            {NULL, record_rare_simulation_options, 0},
            {"Memory", record_memory_options, 0},
            {"Names", record_lookup_options, 0},
            {"Messages", record_log_options, 0},
            {NULL, record_inert_options, 0},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"finegrind record ./server --port 8080", "Profile a program with its arguments."},
            {"finegrind record --cache-sim=yes --branch-sim=yes ./program",
             "Count cache misses and mispredicted branches too."},
            {"finegrind record --cycles ./program", "Estimate time, and why each line takes it."},
            {"finegrind record --toggle-collect='parse_*' ./program",
             "Count only what happens inside these functions."},
            {"finegrind record --trace-children=yes -o build.%p make",
             "Profile every program that make starts, each into its own file."},
            {"finegrind record --isolate -q -o new.out ./benchmark",
             "Get a count that is the same in every run, on every machine."},
            {0},
        },
    .runs_program = true,
    .run = run,
};
