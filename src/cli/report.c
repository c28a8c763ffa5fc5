#include "cli/commands.h"
#include "cli/reading.h"
#include "report/text/data.h"
#include "report/text/reports.h"

struct settings {
    struct reading_settings reading;
    enum sort_key sort;
};

static const struct command_option options[] = {
    {"sort", 0, "self|inclusive|calls|name", OPTION_CHOICE, offsetof(struct settings, sort),
     "the order of rows (default self)", NULL},
    {"group-by", 0, "function|file|object|class|process|data", OPTION_CHOICE,
     offsetof(struct settings, reading.input.grouping), "what a row stands for", NULL},
    {0},
};

static int check_sort(const struct input *input, enum sort_key sort, bool is_data)
{
    if (is_data && (sort == SORT_CALLS || sort == SORT_INCLUSIVE))
        return command_fail("data has only self cost; --show chooses the event that orders it");
    if (sort == SORT_CALLS && input->profile.sampled)
        return command_fail(
            "%s is sampled, so it has no call counts; 'finegrind record' counts them", input->name);
    return sort == SORT_CALLS || sort == SORT_INCLUSIVE ? reading_require_calls(input) : STATUS_OK;
}

static int run(int argc, char **argv)
{
    struct settings settings = {.reading = READING_DEFAULTS};
    size_t count = (size_t)options_parse(&report_command, argc, argv, &settings);
    struct input_settings *reading = &settings.reading.input;
    /* That report names the code of each datum too. */
    reading->reads_data = reading->grouping == GROUP_BY_DATA;
    reading->grouping = reading->reads_data ? GROUP_BY_FUNCTION : reading->grouping;
    reading->detail = reading->reads_data ? LOAD_LINES : LOAD_FUNCTIONS;
    struct input input;
    struct view view;
    int status = reading_open(&input, &view, &settings.reading, argv, count);
    if (status == STATUS_OK)
        status = check_sort(&input, settings.sort, reading->reads_data);
    if (status == STATUS_OK)
        (reading->reads_data ? report_data : report_functions)(&view, settings.sort);
    input_free(&input);
    reading_settings_free(&settings.reading);
    return status;
}

const struct command report_command = {
    .name = "report",
    .summary = "list functions by cost",
    .usage = "[OPTION]... [FILE]...",
    .description =
        "Lists functions with their self cost, inclusive cost, calls and inclusive cost "
        "per call. Several files are summed. A recorded and a sampled one stand side by side, with "
        "the functions on which they disagree. Without FILE, reads the newest profile in "
        "this folder; - is standard input.",
    .groups = (const struct option_group[]){{NULL, options, 0},
                                            {NULL, format_options, 0},
                                            READING_GROUPS,
                                            {"Filters", filter_options, 0},
                                            {0}},
    .examples =
        (const struct command_example[]){
            {"finegrind report", "The costliest functions of the newest profile."},
            {"finegrind report --sort=calls callgrind.out.1234",
             "How often each function was called."},
            {"finegrind report --group-by=object", "Cost by program and library."},
            {"finegrind report --group-by=data --filter=dot",
             "The data that one function misses on, after 'record --data'."},
            {"finegrind report --show='Misses=D1mr+D1mw,Ir' --object=libz",
             "Data cache misses in one library."},
            {0},
        },
    .run = run,
};
