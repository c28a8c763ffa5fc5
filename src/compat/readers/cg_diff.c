#include "analysis/values.h"
#include "cli/commands.h"
#include "compat/readers/layout.h"

#include <inttypes.h>

static int compare_entries(const void *left, const void *right, void *ledger)
{
    const struct ledger_entry *a = left, *b = right;
    int order = strcmp(ledger_name(ledger, a->file), ledger_name(ledger, b->file));
    return order ? order
                 : strcmp(ledger_name(ledger, a->function), ledger_name(ledger, b->function));
}

static void write_values(const struct ledger *ledger, const char *label, const cost_value *values)
{
    fputs(label, stdout);
    for (size_t event = 0; event < ledger->event_count; event++)
        printf(" %" PRId64, values[event]);
    putchar('\n');
}

/* Lines move between versions, so each function's difference stands on line 0. */
static void write_difference(struct ledger *ledger, char *const *paths)
{
    print_line("desc: Files compared:   %s; %s", paths[0], paths[1]);
    print_line("cmd: %s; %s", ledger_name(ledger, ledger->names.parts.items[0].command),
               ledger_name(ledger, ledger->names.parts.items[1].command));
    fputs("events:", stdout);
    for (size_t event = 0; event < ledger->event_count; event++)
        printf(" %s", ledger_event(ledger, event));
    putchar('\n');
    if (ledger->entries.count > 0)
        qsort_r(ledger->entries.items, ledger->entries.count, sizeof(struct ledger_entry),
                compare_entries, ledger);
    for (size_t i = 0; i < ledger->entries.count; i++) {
        struct ledger_entry entry = ledger->entries.items[i];
        printf("fl=%s\nfn=%s\n", ledger_name(ledger, entry.file),
               ledger_name(ledger, entry.function));
        write_values(ledger, "0", entry.values);
    }
    write_values(ledger, "summary:", ledger->totals);
}

static int run(int argc, char **argv)
{
    struct renaming renaming = {0};
    int status = options_parse(&cg_diff_command, argc, argv, &renaming) == 2
                     ? STATUS_OK
                     : command_misused(&cg_diff_command, "name two files");
    struct ledger ledger;
    ledger_init(&ledger);
    for (int i = 0; status == STATUS_OK && i < 2; i++)
        status = ledger_read(&ledger, argv[i],
                             (struct ledger_reading){.renaming = &renaming, .subtract = i == 0});
    if (status == STATUS_OK)
        write_difference(&ledger, argv);
    ledger_free(&ledger);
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
