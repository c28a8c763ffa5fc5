#include "base/memory.h"
#include "cli/commands.h"
#include "cli/profile_files.h"
#include "cli/reading.h"
#include "report/text/reports.h"

#include <string.h>
#include <unistd.h>

struct settings {
    struct reading_settings reading;
    struct tree_options tree;
    const char *focus;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct command_option options[] = {
    {"inverted", 0, NULL, OPTION_FLAG, FIELD(tree.inverted),
     "start from the functions with self cost, and branch to their callers", NULL},
    {"focus", 0, "FUNCTION", OPTION_TEXT, FIELD(focus),
     "start at FUNCTION: what it calls or, inverted, how it is reached", NULL},
    {"start-up", 0, NULL, OPTION_FLAG, FIELD(tree.shows_start_up),
     "show each frame by which the runtime reaches the program's code, as JSON and CSV do", NULL},
    {"depth", 0, "N", OPTION_COUNT, FIELD(tree.depth), "show at most N levels", NULL},
    {"min-share", 0, "PERCENT", OPTION_PERCENT, FIELD(tree.min_share),
     "leave out paths below this share of the total (for text, 0.5% unless --top is given)", NULL},
    {0},
};

static int show_tree(const struct view *view, const struct settings *settings)
{
    bool *focus = memory_zeroed(view->analysis->functions.count, sizeof *focus);
    struct error error;
    bool found =
        !settings->focus || select_functions(view->analysis, settings->focus, focus, &error);
    struct tree_options tree = settings->tree;
    tree.focus = settings->focus ? focus : NULL;
    const struct profile *profile = view->analysis->profile;
    size_t warned = profile->warnings.count;
    if (found)
        report_tree(view, &tree);
    input_print_warnings(profile, warned);
    free(focus);
    return found ? STATUS_OK : command_fail("%s: %s", view->title, error.message);
}

static int run(int argc, char **argv)
{
    struct settings settings = {.reading = READING_DEFAULTS, .tree.min_share = MIN_SHARE_DEFAULT};
    size_t count = (size_t)options_parse(&tree_command, argc, argv, &settings);
    settings.reading.input.detail = LOAD_FUNCTIONS;
    /* As in `calls` and `annotate`, a function may follow the files. */
    if (count > 0 && !settings.focus && !strchr(argv[count - 1], '/') &&
        access(argv[count - 1], F_OK) != 0 && !profile_files_is_one(argv[count - 1]))
        settings.focus = argv[--count];
    struct input input;
    struct view view;
    int status = reading_open(&input, &view, &settings.reading, argv, count);
    if (status == STATUS_OK)
        status = reading_require_calls(&input);
    if (status == STATUS_OK)
        status = show_tree(&view, &settings);
    input_free(&input);
    reading_settings_free(&settings.reading);
    return status;
}

const struct command tree_command = {
    .name = "tree",
    .summary = "show the call tree",
    .usage = "[OPTION]... [FILE]... [FUNCTION]",
    .description =
        "Shows the costliest call paths. The tree is exact where the profile has stacks, "
        "as those of 'finegrind record' and 'finegrind sample' do; otherwise it is an "
        "estimate, and says so. FUNCTION is short for --focus=FUNCTION.",
    .groups =
        (const struct option_group[]){
            {NULL, options, 0}, {NULL, format_options, 0}, READING_GROUPS, {0}},
    .examples =
        (const struct command_example[]){
            {"finegrind tree --focus=main --depth=4", "The first levels below main."},
            {"finegrind tree --inverted --focus=malloc", "The paths that lead to malloc."},
            {0},
        },
    .run = run,
};
