#include "report/text/diff.h"
#include "analysis/diff/event_match.h"
#include "analysis/values.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "profile/lacks.h"
#include "report/text/reports.h"

#include <math.h>
#include <string.h>

/* The choices of --group-by that follow those of enum grouping. */
enum {
    ROWS_UNCHOSEN = -1,
    ROWS_LINE = GROUP_BY_DATA + 1,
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
     "exit with status 3 if the first shown event's total grew by more, and with 1 if a side "
     "counted nothing",
     NULL},
    {"group-by", 0, "function|file|object|class|process|data|line|path", OPTION_CHOICE, FIELD(rows),
     "what a row stands for; by default call paths, where both profiles have stacks, and functions",
     NULL},
    {"sort", 0, "self|inclusive|calls|name", OPTION_CHOICE, FIELD(sort),
     "which change orders the rows (default self)", NULL},
    {"format", 0, "text|json|csv|markdown", OPTION_CHOICE, FIELD(reading.format),
     "text fits the terminal; JSON and CSV hold every row; Markdown suits a pull request", NULL},
    {0},
};

static void note_left_out(const struct view *view, const bool *kept, const char *other)
{
    VECTOR(const char *) names = {0};
    for (size_t i = 0; i < view->event_count; i++)
        if (!kept[view->events[i]])
            VECTOR_PUSH(&names, view_event_name(view, i));
    char *list = memory_join(names.items, names.count, ", ");
    if (names.count > 0)
        command_note("not compared, because %s does not record the same: %s", other, list);
    free(list);
    VECTOR_FREE(&names);
}

/* Leaves both views with the events that can be compared, in the new one's order. An event that was
 * asked for first is never replaced by another. */
static int match_events(struct input *inputs, struct view *views, const char *show)
{
    const struct profile *old = &inputs[SIDE_OLD].profile, *new = &inputs[SIDE_NEW].profile;
    bool *kept[SIDE_COUNT] = {memory_zeroed(old->events.count, sizeof(bool)),
                              memory_zeroed(new->events.count, sizeof(bool))};
    event_list matched[SIDE_COUNT] = {{0}};
    int status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < views[SIDE_NEW].event_count; i++) {
        struct error cause;
        uint32_t event = views[SIDE_NEW].events[i], twin = event_match(old, new, event, &cause);
        if (twin != PROFILE_NONE) {
            VECTOR_PUSH(&matched[SIDE_OLD], twin);
            VECTOR_PUSH(&matched[SIDE_NEW], event);
            kept[SIDE_OLD][twin] = kept[SIDE_NEW][event] = true;
        } else if (i == 0 && show && strcmp(show, "all") != 0) {
            status = command_fail("%s; record both with the same options", cause.message);
        }
    }
    if (status == STATUS_OK && matched[SIDE_NEW].count == 0)
        status = command_fail("the profiles share no event: %s has %s, and %s has %s",
                              inputs[SIDE_OLD].name, view_event_name(&views[SIDE_OLD], 0),
                              inputs[SIDE_NEW].name, view_event_name(&views[SIDE_NEW], 0));
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (status == STATUS_OK)
            note_left_out(&views[side], kept[side], inputs[!side].name);
        free(kept[side]);
        VECTOR_FREE(&inputs[side].shown);
        inputs[side].shown = matched[side];
        views[side].events = matched[side].items;
        views[side].event_count = matched[side].count;
    }
    return status;
}

/* A count that is too low for a reason of its own must not pass for a gain. */
static int check_sides(const struct input *inputs, const struct view *views)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct analysis *analysis = &inputs[side].analysis;
        if (values_are_zero(analysis->totals, analysis->event_count))
            return command_fail("--fail-above cannot judge: %s counted nothing. Did a pattern of "
                                "--toggle-collect match no function, or one that is now inlined?",
                                inputs[side].name);
        if (!view_total(&views[side]) && lack_hides_heap(&inputs[side].profile))
            return command_fail("--fail-above cannot judge: %s saw no allocator. Keep the "
                                "program's symbols, or name its allocator with --alloc-fn",
                                inputs[side].name);
        if (inputs[side].profile.is_cut)
            return command_fail("--fail-above cannot judge: %s is cut short; record it again",
                                inputs[side].name);
    }
    return STATUS_OK;
}

static int check_limit(const struct view *views, double limit)
{
    cost_value old = view_total(&views[SIDE_OLD]);
    cost_value new = view_total(&views[SIDE_NEW]);
    if (new <= old)
        return STATUS_OK;
    const char *event = view_event_name(&views[SIDE_NEW], 0);
    if (old == 0) {
        command_note("%s grew from 0 to %s, more than the %g%% allowed", event,
                     text_count(new).text, limit);
        return STATUS_REGRESSION;
    }
    double growth = 100 * (double)((uint64_t)new - (uint64_t)old) / fabs((double)old);
    if (growth <= limit)
        return STATUS_OK;
    command_note("%s grew by %.4g%%, more than the %g%% allowed", event, growth, limit);
    return STATUS_REGRESSION;
}

static int compare(struct input *inputs, struct view *views, const struct settings *settings)
{
    int status = match_events(inputs, views, settings->reading.input.show);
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
    input_warn_of_conditions(&inputs[SIDE_OLD], &inputs[SIDE_NEW]);
    report_diff(&views[SIDE_OLD], &views[SIDE_NEW], rows, settings->sort);
    if (settings->fail_above == NO_LIMIT)
        return STATUS_OK;
    status = check_sides(inputs, views);
    return status == STATUS_OK ? check_limit(views, settings->fail_above) : status;
}

/* A recorded and a sampled run have no event to compare; what differs is where they put the cost.
 */
static int compare_time_with_counts(struct settings *settings, char *const *paths)
{
    if (settings->fail_above != NO_LIMIT)
        return command_fail("--fail-above cannot judge a sampled profile against a recorded one; "
                            "make both in the same way");
    struct input input;
    struct view view;
    int status = reading_open(&input, &view, &settings->reading, paths, SIDE_COUNT);
    if (status == STATUS_OK)
        report_functions(&view, settings->sort);
    input_free(&input);
    return status;
}

static bool are_time_and_counts(const struct input *inputs)
{
    const struct profile *old = &inputs[SIDE_OLD].profile, *new = &inputs[SIDE_NEW].profile;
    for (size_t i = 0; i < new->events.count; i++)
        if (profile_find_event(old, profile_name(new, new->events.items[i].name)) != PROFILE_NONE)
            return false;
    return old->sampled != new->sampled;
}

static int open_side(struct input *input, struct view *view, struct settings *settings,
                     char *const *paths, size_t count)
{
    struct timing timing;
    int status = reading_open(input, view, &settings->reading, paths, count);
    if (status != STATUS_OK || count == 1 || timing_open(&timing, &input->analysis, NULL, 0))
        return status;
    return command_misused(&diff_command,
                           "%s and %s are not a recorded and a sampled profile; name "
                           "the two of the old version, then the two of the new one",
                           paths[0], paths[1]);
}

static int run(int argc, char **argv)
{
    struct settings settings = {
        .reading = READING_DEFAULTS, .rows = ROWS_UNCHOSEN, .fail_above = NO_LIMIT};
    int count = options_parse(&diff_command, argc, argv, &settings);
    if (count != SIDE_COUNT && count != 2 * SIDE_COUNT) {
        reading_settings_free(&settings.reading);
        return command_misused(&diff_command, "name two profiles: the old one, then the new one");
    }
    if (settings.rows > ROWS_UNCHOSEN && settings.rows < ROWS_LINE)
        settings.reading.input.grouping = (enum grouping)settings.rows;
    settings.reading.input.detail =
        settings.rows == ROWS_LINE || settings.rows == GROUP_BY_DATA ? LOAD_LINES : LOAD_FUNCTIONS;
    struct input inputs[SIDE_COUNT];
    struct view views[SIDE_COUNT];
    size_t opened = 0, each = (size_t)count / SIDE_COUNT;
    int status = STATUS_OK;
    for (; status == STATUS_OK && opened < SIDE_COUNT; opened++) {
        settings.reading.input.base = opened ? &inputs[0].profile : NULL;
        status = open_side(&inputs[opened], &views[opened], &settings, argv + opened * each, each);
    }
    if (status == STATUS_OK)
        status = are_time_and_counts(inputs) ? compare_time_with_counts(&settings, argv)
                                             : compare(inputs, views, &settings);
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
                   "leads with the few call paths that explain the difference. OLD and NEW may "
                   "each be two files, a recorded and a sampled one; it then also shows where time "
                   "did not follow the counts.",
    .groups = (const struct option_group[]){{NULL, options, 0},
                                            READING_GROUPS,
                                            {NULL, source_options, 0},
                                            {"Filters", filter_options, 0},
                                            {0}},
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
