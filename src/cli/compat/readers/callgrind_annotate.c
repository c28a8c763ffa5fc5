#include "cli/commands.h"
#include "cli/compat/readers/print.h"
#include "report/text.h"

struct settings {
    struct script_settings script;
    struct classic_request request;
};

static const struct command_option options[] = {
    {"inclusive", 0, "yes|no", OPTION_YES_NO, offsetof(struct settings, request.inclusive),
     "add the cost of calls to each function", NULL},
    {"tree", 0, "none|caller|calling|both", OPTION_CHOICE,
     offsetof(struct settings, request.call_rows), "list each function's callers, callees or both",
     NULL},
    {0},
};

static void print_header(const struct script_costs *costs)
{
    print_rule();
    text_print(stdout, "Profile data file '%s'", costs->first_path);
    if (costs->names.creator != PROFILE_UNKNOWN)
        text_print(stdout, " (creator: %s)", script_costs_name(costs, costs->names.creator));
    putchar('\n');
    print_rule();
    script_costs_print_descriptions(costs);
    struct profile_part part = costs->names.parts.items[0];
    text_print(stdout, "Profiled target:  %s",
               part.command == PROFILE_UNKNOWN ? "(unknown)"
                                               : script_costs_name(costs, part.command));
    if (part.pid) {
        printf(" (PID %u", part.pid);
        if (part.number)
            printf(", part %u", part.number);
        if (part.thread)
            printf(", thread %u", part.thread);
        putchar(')');
    }
    putchar('\n');
}

static int run(int argc, char **argv)
{
    struct settings settings = {.script = SCRIPT_DEFAULTS, .request.for_callgrind = true};
    int count = options_parse(&callgrind_annotate_command, argc, argv, &settings);
    settings.request.sources = argv + 1;
    settings.request.source_count = count > 0 ? (size_t)count - 1 : 0;
    struct script_costs costs;
    script_costs_init(&costs);
    struct layout layout = {0};
    int status =
        settings.script.threshold > 100
            ? command_misused(&callgrind_annotate_command, "--threshold must be from 0 to 100")
            : script_costs_read(&costs, argv[0],
                                (struct script_costs_reading){
                                    .with_calls = true, .inclusive = settings.request.inclusive});
    if (status == STATUS_OK && !layout_open(&layout, &costs, &settings.script, false))
        status = STATUS_BAD_INPUT;
    if (status == STATUS_OK) {
        print_header(&costs);
        layout_print_classic(&layout, &settings.request);
    }
    layout_free(&layout);
    script_costs_free(&costs);
    VECTOR_FREE(&settings.script.include_folders);
    return status;
}

const struct command callgrind_annotate_command = {
    .name = "callgrind_annotate",
    .summary = "print a profile as Valgrind's callgrind_annotate does",
    .usage = "[OPTION]... [FILE [SOURCE]...]",
    .description = "Lists the costliest functions, until they cover --threshold (default 99%) of "
                   "the first sort event, and annotates their sources. This is finegrind, with the "
                   "options and layout of Valgrind's script.",
    .groups =
        (const struct option_group[]){
            {NULL, script_options, 0}, {NULL, options, 0}, {NULL, version_options, 0}, {0}},
    .examples =
        (const struct command_example[]){{"callgrind_annotate --inclusive=yes callgrind.out.1234",
                                          "Functions by inclusive cost."},
                                         {0}},
    .is_link = true,
    .run = run,
};
