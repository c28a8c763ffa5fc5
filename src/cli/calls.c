#include "base/memory.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "report/text/reports.h"

static int show_calls(const struct view *view, char *const *names, size_t count)
{
    if (count == 0) {
        report_functions(view, view->analysis->has_call_counts ? SORT_CALLS : SORT_INCLUSIVE);
        return STATUS_OK;
    }
    bool *chosen = memory_zeroed(view->analysis->functions.count, sizeof *chosen);
    struct error error;
    bool found = true;
    for (size_t i = 0; found && i < count; i++)
        found = select_functions(view->analysis, names[i], chosen, &error);
    if (found)
        report_calls(view, chosen);
    free(chosen);
    return found ? STATUS_OK : command_fail("%s: %s", view->title, error.message);
}

static int run(int argc, char **argv)
{
    struct reading_settings settings = READING_DEFAULTS;
    size_t count = (size_t)options_parse(&calls_command, argc, argv, &settings);
    size_t profiles = reading_count_profiles(argv, count);
    if (profiles == 0 && count > 1)
        profiles = 1;
    settings.input.detail = LOAD_FUNCTIONS;
    struct input input;
    struct view view;
    int status = reading_open(&input, &view, &settings, argv, profiles);
    if (status == STATUS_OK)
        status = reading_require_calls(&input);
    if (status == STATUS_OK)
        status = show_calls(&view, argv + profiles, count - profiles);
    input_free(&input);
    reading_settings_free(&settings);
    return status;
}

const struct command calls_command = {
    .name = "calls",
    .summary = "show a function's callers and callees",
    .usage = "[OPTION]... [FILE] [FUNCTION]",
    .description = "Shows who calls FUNCTION and what it calls, with counts and cost per call. "
                   "FUNCTION is a name, with or without its scope and parameters; FILE:NAME or "
                   "OBJECT:NAME; or a pattern with * and ?. Without it, lists all functions by how "
                   "often they were called.",
    .groups = (const struct option_group[]){{NULL, format_options, 0}, READING_GROUPS, {0}},
    .examples =
        (const struct command_example[]){
            {"finegrind calls malloc", "Who allocates, in the newest profile."},
            {"finegrind calls callgrind.out.1234 parser.c:next",
             "One of several static functions."},
            {0},
        },
    .run = run,
};
