#include "analysis/values.h"
#include "cli/commands.h"
#include "cli/compat/readers/print.h"

#include <inttypes.h>

static int compare_entries(const void *left, const void *right, void *costs)
{
    const struct script_costs_entry *a = left, *b = right;
    int order = strcmp(script_costs_name(costs, a->file), script_costs_name(costs, b->file));
    return order ? order
                 : strcmp(script_costs_name(costs, a->function),
                          script_costs_name(costs, b->function));
}

static void write_values(const struct script_costs *costs, const char *label,
                         const cost_value *values)
{
    fputs(label, stdout);
    for (size_t event = 0; event < costs->event_count; event++)
        printf(" %" PRId64, values[event]);
    putchar('\n');
}

/* Lines move between versions, so each function's difference stands on line 0. */
static void write_difference(struct script_costs *costs, char *const *paths)
{
    print_line("desc: Files compared:   %s; %s", paths[0], paths[1]);
    print_line("cmd: %s; %s", script_costs_name(costs, costs->names.parts.items[0].command),
               script_costs_name(costs, costs->names.parts.items[1].command));
    fputs("events:", stdout);
    for (size_t event = 0; event < costs->event_count; event++)
        printf(" %s", script_costs_event(costs, event));
    putchar('\n');
    if (costs->entries.count > 0)
        qsort_r(costs->entries.items, costs->entries.count, sizeof(struct script_costs_entry),
                compare_entries, costs);
    for (size_t i = 0; i < costs->entries.count; i++) {
        struct script_costs_entry entry = costs->entries.items[i];
        printf("fl=%s\nfn=%s\n", script_costs_name(costs, entry.file),
               script_costs_name(costs, entry.function));
        write_values(costs, "0", entry.values);
    }
    write_values(costs, "summary:", costs->totals);
}

static int run(int argc, char **argv)
{
    struct renaming renaming = {0};
    int status = options_parse(&cg_diff_command, argc, argv, &renaming) == 2
                     ? STATUS_OK
                     : command_misused(&cg_diff_command, "name two files");
    struct script_costs costs;
    script_costs_init(&costs);
    for (int i = 0; status == STATUS_OK && i < 2; i++)
        status = script_costs_read(
            &costs, argv[i],
            (struct script_costs_reading){.renaming = &renaming, .subtract = i == 0});
    if (status == STATUS_OK)
        write_difference(&costs, argv);
    script_costs_free(&costs);
    renaming_free(&renaming);
    return status;
}

const struct command cg_diff_command = {
    .name = "cg_diff",
    .summary = "subtract one profile from another, as Valgrind's cg_diff does",
    .usage = "[OPTION]... OLD NEW",
    .description = "Writes NEW minus OLD, for each file and function, in Cachegrind's format. This "
                   "is finegrind, with the options of Valgrind's script.",
    .groups =
        (const struct option_group[]){{NULL, renaming_options, 0}, {NULL, version_options, 0}, {0}},
    .examples = (const struct command_example[]){{"cg_diff old.out new.out > change.out",
                                                  "A file for cg_annotate or 'finegrind report'."},
                                                 {0}},
    .is_link = true,
    .run = run,
};
