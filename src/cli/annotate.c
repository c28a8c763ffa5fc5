#include "report/text/annotate.h"
#include "analysis/source_match.h"
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "profile/producer.h"

#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_CONTEXT = 3
};

struct settings {
    struct reading_settings reading;
    struct annotate_request request;
    bool machine_code;
    enum {
        BY_LINE,
        BY_DATA
    } grouping;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct command_option options[] = {
    {"asm", 0, NULL, OPTION_FLAG, FIELD(machine_code), "show machine code, with its source lines",
     NULL},
    {"group-by", 0, "line|data", OPTION_CHOICE, FIELD(grouping),
     "data lists beneath each line what it accessed; needs 'record --data'", NULL},
    {"syntax", 0, "att|intel", OPTION_CHOICE, FIELD(request.syntax), "of x86-64 machine code",
     NULL},
    {"context", 0, "N", OPTION_COUNT, FIELD(request.context),
     "lines to show around those that have cost (default 3)", NULL},
    {"min-share", 0, "PERCENT", OPTION_PERCENT, FIELD(request.min_share),
     "leave out lines below this share of the total", NULL},
    {0},
};

static bool looks_like_a_path(const char *operand)
{
    const char *dot = strrchr(operand, '.');
    return access(operand, F_OK) == 0 ||
           (!strpbrk(operand, ":(<*") && (strchr(operand, '/') || (dot && strlen(dot) <= 5)));
}

/* An operand is a function if one has that name; so a program called "work" in the current folder
 * does not hide the function work. */
static int resolve(const struct analysis *analysis, const char *operand, bool *functions,
                   struct annotate_request *request)
{
    struct error function_error, source_error;
    if (select_functions(analysis, operand, functions, &function_error)) {
        request->functions = functions;
        return STATUS_OK;
    }
    name_list files = {0};
    if (!source_match(analysis, operand, &files, &source_error))
        return command_fail("%s", looks_like_a_path(operand) ? source_error.message
                                                             : function_error.message);
    for (size_t i = 0; i < files.count; i++)
        VECTOR_PUSH(&request->sources, (struct named_source){files.items[i], operand});
    VECTOR_FREE(&files);
    return STATUS_OK;
}

static int annotate(struct input *input, const struct view *view, struct settings *settings,
                    char *const *operands, size_t count)
{
    if (settings->request.shows_data && (settings->machine_code || view->format == FORMAT_CSV))
        return command_fail("--group-by=data is for source lines, as text or JSON; --data=PATTERN "
                            "shows the accesses to some data in any form");
    if (settings->machine_code && !input->profile.has_addresses)
        return command_fail(
            "%s has no instruction addresses; %s", input->name,
            producer_of(&input->profile) == PRODUCER_CALLGRIND
                ? "make it with 'finegrind record', or with Callgrind's --dump-instr=yes"
                : "'finegrind record' and 'finegrind sample' keep them");
    if (!settings->machine_code && !input->profile.has_lines && input->profile.has_addresses)
        return command_fail("%s has addresses but no lines; use --asm, or record it again with "
                            "--dump-line=yes",
                            input->name);
    struct annotate_request *request = &settings->request;

    request->search = &settings->reading.input.search;
    bool *functions = memory_zeroed(input->analysis.functions.count, sizeof *functions);
    int status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < count; i++)
        status = resolve(&input->analysis, operands[i], functions, request);
    if (status == STATUS_OK && settings->machine_code)
        annotate_machine_code(view, request);
    else if (status == STATUS_OK)
        annotate_sources(view, request);
    VECTOR_FREE(&request->sources);
    free(functions);
    return status;
}

static int run(int argc, char **argv)
{
    struct settings settings = {.reading = READING_DEFAULTS, .request.context = DEFAULT_CONTEXT};
    size_t count = (size_t)options_parse(&annotate_command, argc, argv, &settings);
    size_t profiles = reading_count_profiles(argv, count);
    settings.reading.input.detail = settings.machine_code ? LOAD_INSTRUCTIONS : LOAD_LINES;
    settings.reading.input.skip_stacks = true;
    settings.reading.input.reads_data = settings.request.shows_data = settings.grouping == BY_DATA;
    struct input input;
    struct view view;
    int status = reading_open(&input, &view, &settings.reading, argv, profiles);
    if (status == STATUS_OK)
        status = annotate(&input, &view, &settings, argv + profiles, count - profiles);
    input_free(&input);
    reading_settings_free(&settings.reading);
    return status;
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "show cost beside source lines or machine code",
    .usage = "[OPTION]... [FILE] [SOURCE|FUNCTION]...",
    .description = "Shows the cost of each line, with the calls (=>) and jumps (->) made there. "
                   "Without a SOURCE or FUNCTION it takes the costliest sources that it can find, "
                   "or with --asm the costliest functions; --top sets how many.",
    .groups = (const struct option_group[]){{NULL, options, 0},
                                            {NULL, format_options, 0},
                                            READING_GROUPS,
                                            {NULL, source_options, 0},
                                            {0}},
    .examples =
        (const struct command_example[]){
            {"finegrind annotate parse_header", "One function of the newest profile."},
            {"finegrind annotate --source-dir=../checkout callgrind.out.1234 parser.c",
             "A file that was built elsewhere."},
            {"finegrind annotate --asm parse_header", "The same function's instructions."},
            {0},
        },
    .run = run,
};
