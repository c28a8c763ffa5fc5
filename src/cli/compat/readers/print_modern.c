/* The layout of cg_annotate since Valgrind 3.21. */
#include "analysis/values.h"
#include "base/graph.h"
#include "cli/compat/readers/print.h"
#include "report/text.h"

#include <math.h>

#define DEFAULT_THRESHOLD 0.1

/* Where a file's cost went, in the order of the closing summary. */
enum fate {
    FATE_NUMBERED,
    FATE_UNNUMBERED,
    FATE_DIFFERENT,
    FATE_UNREADABLE,
    FATE_SMALL,
    FATE_UNKNOWN,
    FATE_COUNT
};

/* A file with its functions, or a function with its files. */
struct row {
    uint32_t name;
    cost_value *values;
};

typedef VECTOR(struct row) row_list;

static double threshold_of(const struct layout *layout)
{
    return layout->settings->threshold == THRESHOLD_UNSET ? DEFAULT_THRESHOLD
                                                          : layout->settings->threshold;
}

static bool is_significant(const struct layout *layout, const cost_value *values)
{
    uint32_t event = layout->order.items[0].event;
    return fabs((double)values[event]) >=
           threshold_of(layout) * fabs((double)layout->costs->totals[event]) / 100;
}

static void print_section_title(const char *title, const char *detail)
{
    print_rule();
    print_line("-- %s%s", title, detail);
    print_rule();
}

static void print_metadata(const struct layout *layout, const char *invocation)
{
    const struct script_costs *costs = layout->costs;
    print_section_title("Metadata", "");
    print_line("Invocation:       %s", invocation);
    script_costs_print_descriptions(costs);
    const struct profile_part *parts = costs->names.parts.items;
    for (size_t i = 0; i < costs->names.parts.count; i++) {
        char label[32];
        snprintf(label, sizeof label,
                 costs->names.parts.count == 1 ? "Command:" : "Command %zu:", i + 1);
        if (i > 0 && parts[i].command == parts[i - 1].command)
            print_line("%-18s(same as Command %zu)", label, i);
        else
            print_line("%-18s%s", label, script_costs_name(costs, parts[i].command));
    }
    layout_print_events(layout);
    double threshold = threshold_of(layout);
    printf("Threshold:        %g%s%%\n", threshold, threshold == floor(threshold) ? ".0" : "");
    printf("Annotation:       %s\n\n", layout->settings->annotate ? "on" : "off");
}

static void print_sums(const struct layout *layout, const char *title, cost_value *const *sums,
                       const char *const *labels, size_t count)
{
    struct columns columns = columns_open(layout);
    for (size_t i = 0; i < count; i++)
        columns_measure(&columns, sums[i], NULL);
    print_section_title(title, "");
    columns_print_titles(&columns);
    puts("\n");
    for (size_t i = 0; i < count; i++) {
        columns_print(&columns, sums[i], NULL);
        puts(labels[i]);
    }
    putchar('\n');
    columns_close(&columns);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct layout *layout = context;
    const struct row *a = left, *b = right;
    int order = layout_compare(layout, a->values, b->values);
    return order ? order
                 : strcmp(script_costs_name(layout->costs, b->name),
                          script_costs_name(layout->costs, a->name));
}

static void sort_rows(const struct layout *layout, row_list *rows)
{
    if (rows->count > 0)
        qsort_r(rows->items, rows->count, sizeof(struct row), compare_rows, (void *)layout);
}

/* The entries grouped by file, or by function. */
struct summary {
    const struct layout *layout;
    bool by_file;
    struct buckets entries; /* by the name of their group */
    row_list groups;
    struct columns columns;
};

static void group_entries(struct summary *summary)
{
    struct script_costs *costs = summary->layout->costs;
    uint32_t *keys = indices_allocate(costs->entries.count);
    for (size_t i = 0; i < costs->entries.count; i++)
        keys[i] =
            summary->by_file ? costs->entries.items[i].file : costs->entries.items[i].function;
    summary->entries = buckets_build(keys, costs->entries.count, costs->names.names.count);
    free(keys);
    for (uint32_t name = 0; name < costs->names.names.count; name++) {
        if (summary->entries.first[name] == summary->entries.first[name + 1])
            continue;
        struct row group = {name, script_costs_new_values(costs)};
        for (uint32_t i = summary->entries.first[name]; i < summary->entries.first[name + 1]; i++)
            values_add(group.values, costs->entries.items[summary->entries.items[i]].values,
                       costs->event_count);
        VECTOR_PUSH(&summary->groups, group);
    }
    sort_rows(summary->layout, &summary->groups);
}

static row_list significant_members(const struct summary *summary, uint32_t name)
{
    row_list members = {0};
    for (uint32_t i = summary->entries.first[name]; i < summary->entries.first[name + 1]; i++) {
        struct script_costs_entry entry =
            summary->layout->costs->entries.items[summary->entries.items[i]];
        if (is_significant(summary->layout, entry.values))
            VECTOR_PUSH(&members,
                        (struct row){summary->by_file ? entry.function : entry.file, entry.values});
    }
    sort_rows(summary->layout, &members);
    return members;
}

static void print_group(const struct summary *summary, struct row group, const row_list *members,
                        const cost_value *cumulative)
{
    const struct script_costs *costs = summary->layout->costs;
    bool is_alone = members->count == 1 && memcmp(members->items->values, group.values,
                                                  costs->event_count * sizeof(cost_value)) == 0;
    fputs(summary->by_file ? "< " : "> ", stdout);
    columns_print(&summary->columns, group.values, cumulative);
    print_line("%s:%s", script_costs_name(costs, group.name),
               is_alone ? script_costs_name(costs, members->items->name) : "");
    for (size_t i = 0; !is_alone && i < members->count; i++) {
        fputs("  ", stdout);
        columns_print(&summary->columns, members->items[i].values, NULL);
        print_line("  %s", script_costs_name(costs, members->items[i].name));
    }
    putchar('\n');
}

static void visit_groups(struct summary *summary, bool printing)
{
    struct script_costs *costs = summary->layout->costs;
    cost_value *cumulative = script_costs_new_values(costs);
    for (size_t i = 0; i < summary->groups.count; i++) {
        struct row group = summary->groups.items[i];
        if (!is_significant(summary->layout, group.values))
            continue;
        row_list members = significant_members(summary, group.name);
        if (members.count == 0)
            continue;
        values_add(cumulative, group.values, costs->event_count);
        if (printing)
            print_group(summary, group, &members, cumulative);
        columns_measure(&summary->columns, group.values, cumulative);
        for (size_t member = 0; member < members.count; member++)
            columns_measure(&summary->columns, members.items[member].values, NULL);
        VECTOR_FREE(&members);
    }
}

/* Returns all groups, to be freed. */
static row_list print_summary(const struct layout *layout, bool by_file)
{
    struct summary summary = {
        .layout = layout, .by_file = by_file, .columns = columns_open(layout)};
    group_entries(&summary);
    visit_groups(&summary, false);
    print_section_title(by_file ? "File:function" : "Function:file", " summary");
    fputs("  ", stdout);
    columns_print_titles(&summary.columns);
    puts(by_file ? " file:function\n" : " function:file\n");
    visit_groups(&summary, true);
    columns_close(&summary.columns);
    buckets_free(&summary.entries);
    return summary.groups;
}

/* Renaming may have joined several files, which can be annotated only if they are equal. Returns
 * FATE_NUMBERED if `source` was opened. */
static enum fate open_originals(struct layout *layout, uint32_t file, struct source_file *source)
{
    const struct script_costs *costs = layout->costs;
    enum fate fate = FATE_NUMBERED;
    *source = (struct source_file){0};
    for (size_t i = 0; fate != FATE_UNREADABLE && i < costs->origins.count; i++) {
        struct source_file other;
        struct error error;
        if (costs->origins.items[i].file != file)
            continue;
        if (!source_open(&layout->finder,
                         script_costs_name(costs, costs->origins.items[i].original), &other,
                         &error)) {
            fate = FATE_UNREADABLE;
        } else if (!source->text) {
            *source = other;
        } else {
            fate = strcmp(source->text, other.text) == 0 ? fate : FATE_DIFFERENT;
            if (!other.doubt)
                source->doubt = NULL;
            source->stale &= other.stale;
            source_close(&other);
        }
    }
    return fate;
}

static void print_file(struct layout *layout, uint32_t file, cost_value *const *fates)
{
    const struct script_costs *costs = layout->costs;
    print_section_title("Annotated source file: ", script_costs_name(costs, file));
    struct source_file source;
    enum fate fate = open_originals(layout, file, &source);
    if (fate == FATE_NUMBERED) {
        layout_print_source(layout, file, &source, fates[FATE_NUMBERED], fates[FATE_UNNUMBERED]);
    } else {
        puts(fate == FATE_UNREADABLE
                 ? "Unannotated because one or more of these original files are unreadable:"
                 : "Unannotated because two or more of these original files are not identical:");
        for (size_t i = 0; i < costs->origins.count; i++)
            if (costs->origins.items[i].file == file)
                print_line("- %s", script_costs_name(costs, costs->origins.items[i].original));
        putchar('\n');
        size_t count;
        for (const struct script_costs_line *line = script_costs_lines_of(costs, file, &count);
             count-- > 0; line++)
            values_add(fates[fate], line->values, costs->event_count);
    }
    source_close(&source);
}

static void print_sources(struct layout *layout, const row_list *files)
{
    static const char *const labels[FATE_COUNT] = {
        "  annotated: files known & above threshold & readable, line numbers known",
        "  annotated: files known & above threshold & readable, line numbers unknown",
        "unannotated: files known & above threshold & two or more non-identical",
        "unannotated: files known & above threshold & unreadable ",
        "unannotated: files known & below threshold",
        "unannotated: files unknown",
    };
    struct script_costs *costs = layout->costs;
    cost_value *fates[FATE_COUNT];
    for (int fate = 0; fate < FATE_COUNT; fate++)
        fates[fate] = script_costs_new_values(costs);
    bool *chosen = memory_zeroed(costs->names.names.count, sizeof *chosen);
    for (size_t i = 0; i < costs->entries.count; i++)
        chosen[costs->entries.items[i].file] |=
            is_significant(layout, costs->entries.items[i].values);
    for (size_t i = 0; i < files->count; i++) {
        struct row file = files->items[i];
        chosen[file.name] &= is_significant(layout, file.values);
        if (file.name == PROFILE_UNKNOWN || !chosen[file.name])
            values_add(fates[file.name == PROFILE_UNKNOWN ? FATE_UNKNOWN : FATE_SMALL], file.values,
                       costs->event_count);
    }
    size_t count;
    uint32_t *sorted = script_costs_sorted_files(costs, chosen, &count);
    for (size_t i = 0; i < count; i++)
        print_file(layout, sorted[i], fates);
    print_sums(layout, "Annotation summary", fates, labels, FATE_COUNT);
    free(sorted);
    free(chosen);
}

void layout_print_modern(struct layout *layout, const char *invocation)
{
    print_metadata(layout, invocation);
    print_sums(layout, "Summary", &layout->costs->totals, (const char *const[]){"PROGRAM TOTALS"},
               1);
    row_list files = print_summary(layout, true);
    row_list functions = print_summary(layout, false);
    if (layout->settings->annotate)
        print_sources(layout, &files);
    VECTOR_FREE(&files);
    VECTOR_FREE(&functions);
}
