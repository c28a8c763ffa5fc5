#include "cli/reading.h"

#include "analysis/causes.h"
#include "cli/commands.h"
#include "cli/pager.h"
#include "cli/profile_files.h"
#include "profile/producer.h"

#define FIELD(name) offsetof(struct reading_settings, name)

const struct command_option format_options[] = {
    {"format", 0, "text|json|csv", OPTION_CHOICE, FIELD(format),
     "text fits the terminal; JSON and CSV hold every row", NULL},
    {0},
};

const struct command_option layout_options[] = {
    {"top", 'n', "N", OPTION_COUNT, FIELD(top), "show the first N rows; 0 shows all", NULL},
    {"color", 0, "auto|always|never", OPTION_CHOICE, FIELD(color),
     "by default only on a terminal, and not if NO_COLOR is set", NULL},
    {"pager", 0, NULL, OPTION_YES_NO, FIELD(pages),
     "send what outgrows the terminal through $PAGER (default); --no-pager does not", NULL},
    {0},
};

const struct command_option filter_options[] = {
    {"filter", 0, "PATTERN", OPTION_LIST, FIELD(names),
     "only names that hold PATTERN, or match it with * and ?; may be repeated", NULL},
    {"exclude", 0, "PATTERN", OPTION_LIST, FIELD(excluded_names), "leave out such names", NULL},
    {"file", 0, "PATTERN", OPTION_LIST, FIELD(files), "only functions of such source files", NULL},
    {"object", 0, "PATTERN", OPTION_LIST, FIELD(objects),
     "only functions of such programs and libraries", NULL},
    {0},
};

static struct patterns patterns_of(const text_list *list)
{
    return (struct patterns){list->items, list->count};
}

/* People get one column that names the largest cause of Cycles, in place of one for each. */
static void hide_causes(struct input *input)
{
    struct causes causes;
    if (!input->shown.count || !causes_find(&causes, &input->profile, input->shown.items[0]))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < input->shown.count; i++)
        if (!causes_word(&causes, input->shown.items[i]))
            input->shown.items[kept++] = input->shown.items[i];
    input->shown.count = kept;
}

int reading_open(struct input *input, struct view *view, struct reading_settings *settings,
                 char *const *paths, size_t count)
{
    if (settings->pages)
        pager_start();
    int status = input_load(input, &settings->input, paths, count);
    if (status != STATUS_OK)
        return status;
    input_analyse(input, &settings->input);
    if (!input->events_chosen &&
        (settings->format == FORMAT_TEXT || settings->format == FORMAT_MARKDOWN))
        hide_causes(input);
    *view = (struct view){
        .analysis = &input->analysis,
        .sources = &input->sources,
        .title = input->name,
        .file_count = input->file_count,
        .events = input->shown.items,
        .event_count = input->shown.count,
        .events_chosen = input->events_chosen,
        .format = settings->format,
        .terminal = terminal_open(stdout, settings->color),
        .top = settings->top,
        .filter = {patterns_of(&settings->names), patterns_of(&settings->files),
                   patterns_of(&settings->objects), patterns_of(&settings->excluded_names)},
    };
    return STATUS_OK;
}

void reading_settings_free(struct reading_settings *settings)
{
    input_settings_free(&settings->input);
    VECTOR_FREE(&settings->names);
    VECTOR_FREE(&settings->files);
    VECTOR_FREE(&settings->objects);
    VECTOR_FREE(&settings->excluded_names);
}

int reading_require_calls(const struct input *input)
{
    if (input->analysis.has_inclusive || input->analysis.functions.count == 0)
        return STATUS_OK;
    if (input->analysis.options.grouping == GROUP_BY_PROCESS)
        return command_fail("programs do not call each other, so they have only self cost; leave "
                            "out --sort");
    if (input->is_narrowed_to_data)
        return command_fail("accesses to data are kept without their calls; leave out --data, or "
                            "use 'finegrind report' without --sort");
    static const char *const advice[] = {
        [PRODUCER_OTHER] = "its writer gave only self cost",
        [PRODUCER_CALLGRIND] = "nothing was called while it was collected",
        [PRODUCER_CACHEGRIND] =
            "that is usual for Cachegrind's files, while 'finegrind record' and Callgrind keep one",
        [PRODUCER_SAMPLER] = "no stack could be followed",
        [PRODUCER_GPROF] =
            "give -pg when compiling as well as when linking, or use 'finegrind record'",
    };
    return command_fail("%s has no call graph; %s", input->name,
                        input->profile.has_call_graph ? "rows of processes have none"
                                                      : advice[producer_of(&input->profile)]);
}

size_t reading_count_profiles(char *const *operands, size_t count)
{
    size_t profiles = 0;
    while (profiles < count && profile_files_is_one(operands[profiles]))
        profiles++;
    return profiles;
}
