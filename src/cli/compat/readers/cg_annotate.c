#include "base/memory.h"
#include "cli/commands.h"
#include "cli/compat/readers/print.h"
#include "cli/inputs.h"
#include "cli/profile_files.h"

#include <string.h>

#define LARGEST_THRESHOLD 20

enum layout_choice {
    LAYOUT_AUTO,
    LAYOUT_CLASSIC,
    LAYOUT_MODERN
};

struct settings {
    struct script_settings script;
    struct renaming renaming;
    enum layout_choice layout;
    bool diff;
};

static const struct command_option options[] = {
    {"annotate", 0, "yes|no", OPTION_YES_NO, offsetof(struct settings, script.annotate),
     "the same as --auto", NULL},
    {"diff", 0, NULL, OPTION_FLAG, offsetof(struct settings, diff),
     "subtract the first of two files from the second", NULL},
    {"layout", 0, "auto|3.19|3.21", OPTION_CHOICE, offsetof(struct settings, layout),
     "whose output to print; by default that of 3.21 and later, unless the command line is one "
     "that only 3.19 takes",
     NULL},
    {0},
};

static void print_classic(struct layout *layout, char *const *sources, size_t source_count)
{
    const struct script_costs *costs = layout->costs;
    print_rule();
    script_costs_print_descriptions(costs);
    print_line("Command:          %s",
               script_costs_name(costs, costs->names.parts.items[0].command));
    print_line("Data file:        %s", costs->first_path);
    layout_print_classic(
        layout, &(struct classic_request){.sources = sources, .source_count = source_count});
}

static int annotate(const struct settings *settings, const char *invocation, char **operands,
                    size_t count)
{
    if (count == 0 || (settings->diff && count != 2))
        return command_misused(&cg_annotate_command,
                               count ? "--diff takes two files" : "name a file");
    if (settings->script.threshold > LARGEST_THRESHOLD)
        return command_misused(&cg_annotate_command, "--threshold must be from 0 to %d",
                               LARGEST_THRESHOLD);
    size_t profiles = 1;
    while (profiles < count && (settings->diff || settings->layout == LAYOUT_MODERN ||
                                profile_files_is_one(operands[profiles])))
        profiles++;
    bool modern = settings->layout == LAYOUT_MODERN ||
                  (settings->layout == LAYOUT_AUTO && profiles == count &&
                   (count > 1 || (settings->script.include_folders.count == 0 &&
                                  !(settings->script.sort && strchr(settings->script.sort, ':')))));

    struct script_costs costs;
    script_costs_init(&costs);
    int status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < profiles; i++)
        status =
            script_costs_read(&costs, operands[i],
                              (struct script_costs_reading){.renaming = &settings->renaming,
                                                            .subtract = settings->diff && i == 0});
    struct layout layout = {0};
    if (status == STATUS_OK && !layout_open(&layout, &costs, &settings->script, modern))
        status = STATUS_BAD_INPUT;
    if (status == STATUS_OK && modern)
        layout_print_modern(&layout, invocation);
    else if (status == STATUS_OK)
        print_classic(&layout, operands + profiles, count - profiles);
    layout_free(&layout);
    script_costs_free(&costs);
    return status;
}

static int run(int argc, char **argv)
{
    char *invocation = memory_join((const char *const *)argv, (size_t)argc, " ");
    struct settings settings = {.script = SCRIPT_DEFAULTS};
    size_t count = (size_t)options_parse(&cg_annotate_command, argc, argv, &settings);
    int status = annotate(&settings, invocation, argv, count);
    renaming_free(&settings.renaming);
    VECTOR_FREE(&settings.script.include_folders);
    free(invocation);
    return status;
}

const struct command cg_annotate_command = {
    .name = "cg_annotate",
    .summary = "print profiles as Valgrind's cg_annotate does",
    .usage = "[OPTION]... FILE...\n[OPTION]... FILE [SOURCE]...",
    .description =
        "Lists the files and functions that reach --threshold (default 0.1%) of the first "
        "sort event, and annotates their sources. Several files are summed. This is "
        "finegrind, with the options and layouts of Valgrind's script.",
    .groups =
        (const struct option_group[]){{NULL, script_options, 0},
                                      {NULL, options, 0},
                                      {NULL, renaming_options, offsetof(struct settings, renaming)},
                                      {NULL, version_options, 0},
                                      {0}},
    .examples =
        (const struct command_example[]){
            {"cg_annotate --diff --mod-filename='s/v[12]/vN/' old.out new.out",
             "What changed between builds in two folders."},
            {0}},
    .is_link = true,
    .run = run,
};
