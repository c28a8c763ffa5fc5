#include "report/text/diff.h"
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/reading.h"

#include <math.h>
#include <string.h>

/* The choices of --group-by that follow those of enum grouping. */
enum {
    ROWS_UNCHOSEN = -1,
    ROWS_LINE = GROUP_BY_PROCESS + 1,
    ROWS_PATH
};

#define NO_LIMIT (-1.0)

struct settings {
    struct reading_settings reading;
    enum sort_key sort;
    int rows;
    double fail_above;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct command_option options[] = {
    {"fail-above", 0, "PERCENT", OPTION_PERCENT, FIELD(fail_above),
     "exit with status 3 if the first shown event's total grew by more", NULL},
    {"group-by", 0, "function|file|object|class|process|line|path", OPTION_CHOICE, FIELD(rows),
     "what a row stands for; by default call paths, where both profiles have stacks, and functions",
     NULL},
    {"sort", 0, "self|inclusive|calls|name", OPTION_CHOICE, FIELD(sort),
     "which change orders the rows (default self)", NULL},
    {"format", 0, "text|json|csv|markdown", OPTION_CHOICE, FIELD(reading.format),
     "text fits the terminal; JSON and CSV hold every row; Markdown suits a pull request", NULL},
    {0},
};

/* Leaves both views with the events that they share, in the new one's order. */
static int match_events(struct input *inputs, struct view *views)
{
    const struct profile *old = &inputs[SIDE_OLD].profile;
    inputs[SIDE_OLD].shown.count = 0;
    size_t kept = 0;
    for (size_t i = 0; i < views[SIDE_NEW].event_count; i++) {
        uint32_t event = profile_find_event(old, view_event_name(&views[SIDE_NEW], i));
        if (event == PROFILE_NONE)
            continue;
        VECTOR_PUSH(&inputs[SIDE_OLD].shown, event);
        inputs[SIDE_NEW].shown.items[kept++] = views[SIDE_NEW].events[i];
    }
    if (kept == 0)
        return command_fail("the profiles share no event: %s has %s, and %s has %s",
                            inputs[SIDE_OLD].name, profile_name(old, old->events.items[0].name),
                            inputs[SIDE_NEW].name, view_event_name(&views[SIDE_NEW], 0));
    if (kept < views[SIDE_NEW].event_count || kept < views[SIDE_OLD].event_count)
        command_note("comparing only the events that both profiles have");
    for (int side = 0; side < SIDE_COUNT; side++) {
        views[side].events = inputs[side].shown.items;
        views[side].event_count = kept;
    }
    return STATUS_OK;
}

static int check_limit(const struct view *views, double limit)
{
    cost_value old = view_total(&views[SIDE_OLD]);
    cost_value new = view_total(&views[SIDE_NEW]);
    if (limit == NO_LIMIT || new <= old)
        return STATUS_OK;
    const char *event = view_event_name(&views[SIDE_NEW], 0);
    if (old == 0) {
        command_note("%s grew from 0 to %s, more than the %g%% allowed", event,
                     text_count(new).text, limit);
        return STATUS_REGRESSION;
    }
    double growth = 100 * (double)((uint64_t) new - (uint64_t)old) / fabs((double)old);
    if (growth <= limit)
        return STATUS_OK;
    command_note("%s grew by %.4g%%, more than the %g%% allowed", event, growth, limit);
    return STATUS_REGRESSION;
}

static int compare(struct input *inputs, struct view *views, const struct settings *settings)
{
    int status = match_events(inputs, views);
    bool needs_calls = settings->rows == ROWS_PATH || settings->sort == SORT_INCLUSIVE ||
                       settings->sort == SORT_CALLS;
    for (int side = 0; needs_calls && status == STATUS_OK && side < SIDE_COUNT; side++)
        status = reading_require_calls(&inputs[side]);
    if (status != STATUS_OK)
        return status;
    enum diff_rows rows = settings->rows == ROWS_UNCHOSEN ? DIFF_BY_DEFAULT
                          : settings->rows == ROWS_LINE   ? DIFF_BY_LINE
                          : settings->rows == ROWS_PATH   ? DIFF_BY_PATH
                                                          : DIFF_BY_FUNCTION;
    report_diff(&views[SIDE_OLD], &views[SIDE_NEW], rows, settings->sort);
    return check_limit(views, settings->fail_above);
}

static int run(int argc, char **argv)
{
    struct settings settings = {
        .reading = READING_DEFAULTS, .rows = ROWS_UNCHOSEN, .fail_above = NO_LIMIT};
    if (options_parse(&diff_command, argc, argv, &settings) != SIDE_COUNT) {
        reading_settings_free(&settings.reading);
        return command_misused(&diff_command, "name two profiles: the old one, then the new one");
    }
    if (settings.rows > ROWS_UNCHOSEN && settings.rows < ROWS_LINE)
        settings.reading.input.grouping = (enum grouping)settings.rows;
    settings.reading.input.detail = settings.rows == ROWS_LINE ? LOAD_LINES : LOAD_FUNCTIONS;

    struct input inputs[SIDE_COUNT];
    struct view views[SIDE_COUNT];
    int opened = 0;
    int status = STATUS_OK;
    for (; status == STATUS_OK && opened < SIDE_COUNT; opened++)
        status = reading_open(&inputs[opened], &views[opened], &settings.reading, argv + opened, 1);
    if (status == STATUS_OK)
        status = compare(inputs, views, &settings);
    while (opened > 0)
        input_free(&inputs[--opened]);
    reading_settings_free(&settings.reading);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "show what changed between two profiles",
    .usage = "[OPTION]... OLD NEW",
    .description = "Compares two profiles. Functions are matched even if the build folder, the "
                   "program's name or its addresses changed. Where both profiles have stacks, it "
                   "leads with the few call paths that explain the difference.",
    .groups =
        (const struct option_group[]){
            {NULL, options, 0}, READING_GROUPS, {"Filters", filter_options, 0}, {0}},
    .examples =
        (const struct command_example[]){
            {"finegrind diff before.out after.out", "Why is one slower than the other?"},
            {"finegrind diff --fail-above=2% --format=markdown main.out branch.out",
             "A gate for CI, with a comment for the pull request."},
            {"finegrind diff --group-by=line --filter=parse before.out after.out",
             "The lines that changed in some functions."},
            {0},
        },
    .run = run,
};
