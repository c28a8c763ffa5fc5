/* The layout of callgrind_annotate, and of cg_annotate up to Valgrind 3.20. */
#include "analysis/values.h"
#include "base/graph.h"
#include "base/path.h"
#include "compat/readers/layout.h"
#include "report/text.h"

#include <math.h>

#define CALLGRIND_THRESHOLD 99.0
#define CACHEGRIND_THRESHOLD 0.1

struct classic {
    struct layout *layout;
    struct ledger *ledger;
    const struct classic_request *request;
    bool *chosen_files;              /* for each name of the ledger */
    VECTOR(struct ledger_call) arcs; /* the calls summed over lines, costliest first */
    struct buckets callers, callees;
};

/* Thresholds given in --sort replace --threshold. */
static void settle_thresholds(const struct classic *classic)
{
    struct layout *layout = classic->layout;
    bool given = false;
    for (size_t i = 0; i < layout->order.count; i++)
        given |= layout->order.items[i].threshold != THRESHOLD_UNSET;
    bool for_callgrind = classic->request->for_callgrind;
    for (size_t i = 0; i < layout->order.count; i++)
        if (layout->order.items[i].threshold == THRESHOLD_UNSET)
            layout->order.items[i].threshold = given || for_callgrind ? 0 : 100;
    if (!given)
        layout->order.items[0].threshold = layout->settings->threshold != THRESHOLD_UNSET
                                               ? layout->settings->threshold
                                           : for_callgrind ? CALLGRIND_THRESHOLD
                                                           : CACHEGRIND_THRESHOLD;
}

static void print_list(const char *label, const char *const *items, size_t count, bool are_folders)
{
    for (size_t i = 0; i == 0 || i < count; i++) {
        const char *item = i < count ? items[i] : "";
        bool lacks_slash = are_folders && *item && item[strlen(item) - 1] != '/';
        print_line("%-18s%s%s", i == 0 ? label : "", item, lacks_slash ? "/" : "");
    }
}

static void print_settings(const struct classic *classic)
{
    const struct layout *layout = classic->layout;
    layout_print_events(layout);
    fputs("Thresholds:      ", stdout);
    for (size_t i = 0; i < layout->order.count; i++)
        printf(" %g", layout->order.items[i].threshold);
    putchar('\n');
    print_list("Include dirs:", layout->settings->include_folders.items,
               layout->settings->include_folders.count, true);
    print_list("User annotated:", (const char *const *)classic->request->sources,
               classic->request->source_count, false);
    printf("Auto-annotation:  %s\n\n", layout->settings->annotate ? "on" : "off");
}

static void print_titles(const struct columns *columns, const char *last)
{
    print_rule();
    columns_print_titles(columns);
    puts(last);
    print_rule();
}

static void print_sum(const struct layout *layout, const cost_value *values, const char *label)
{
    struct columns columns = columns_open(layout);
    columns_measure(&columns, values, NULL);
    print_titles(&columns, "");
    columns_print(&columns, values, NULL);
    printf("%s\n\n", label);
    columns_close(&columns);
}

static int compare_arcs(const void *left, const void *right, void *layout)
{
    const struct ledger_call *a = left, *b = right;
    int order = layout_compare(layout, a->values, b->values);
    return order ? order
                 : COMPARE(hash_pair(a->caller, a->callee), hash_pair(b->caller, b->callee));
}

static void sum_arcs(struct classic *classic)
{
    struct ledger *ledger = classic->ledger;
    struct map index = {0};
    for (size_t i = 0; i < ledger->calls.count; i++) {
        struct ledger_call call = ledger->calls.items[i];
        uint32_t *slot = map_slot(&index, call.caller, call.callee);
        if (*slot == MAP_ABSENT) {
            *slot = (uint32_t)classic->arcs.count;
            VECTOR_PUSH(&classic->arcs,
                        (struct ledger_call){.caller = call.caller, .callee = call.callee});
        }
        struct ledger_call *arc = &classic->arcs.items[*slot];
        arc->count += call.count;
        if (call.values && !arc->values)
            arc->values = ledger_new_values(ledger);
        if (call.values)
            values_add(arc->values, call.values, ledger->event_count);
    }
    map_free(&index);
    size_t count = classic->arcs.count;
    if (count > 0)
        qsort_r(classic->arcs.items, count, sizeof(struct ledger_call), compare_arcs,
                classic->layout);
    uint32_t *keys = indices_allocate(count);
    for (size_t i = 0; i < count; i++)
        keys[i] = classic->arcs.items[i].callee;
    classic->callers = buckets_build(keys, count, ledger->entries.count);
    for (size_t i = 0; i < count; i++)
        keys[i] = classic->arcs.items[i].caller;
    classic->callees = buckets_build(keys, count, ledger->entries.count);
    free(keys);
}

static void print_entry_name(const struct classic *classic, const char *mark, uint32_t index,
                             const struct ledger_call *arc)
{
    const struct ledger *ledger = classic->ledger;
    struct ledger_entry entry = ledger->entries.items[index];
    text_print(stdout, "%s%s:%s", mark, ledger_name(ledger, entry.file),
               ledger_name(ledger, entry.function));
    if (arc)
        printf(" (%sx)", text_unsigned(arc->count).text);
    if (classic->request->for_callgrind && entry.is_home && ledger->has_objects)
        text_print(stdout, " [%s]", ledger_name(ledger, entry.object));
    putchar('\n');
}

static void print_arcs(const struct classic *classic, const struct columns *columns, uint32_t entry,
                       enum call_rows rows)
{
    if (!(classic->request->call_rows & rows))
        return;
    bool callers = rows == CALL_ROWS_CALLERS;
    struct buckets arcs = callers ? classic->callers : classic->callees;
    for (uint32_t i = arcs.first[entry]; i < arcs.first[entry + 1]; i++) {
        const struct ledger_call *arc = &classic->arcs.items[arcs.items[i]];
        columns_print(columns, arc->values, NULL);
        print_entry_name(classic, callers ? "< " : ">   ", callers ? arc->caller : arc->callee,
                         arc);
    }
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const struct layout *layout = context;
    const struct ledger *ledger = layout->ledger;
    const struct ledger_entry *a = &ledger->entries.items[*(const uint32_t *)left];
    const struct ledger_entry *b = &ledger->entries.items[*(const uint32_t *)right];
    int order = layout_compare(layout, a->values, b->values);
    if (order == 0)
        order = strcmp(ledger_name(ledger, a->file), ledger_name(ledger, b->file));
    if (order == 0)
        order = strcmp(ledger_name(ledger, a->function), ledger_name(ledger, b->function));
    return order ? order : COMPARE(a, b);
}

/* Callgrind's script lists functions until they cover the threshold; Cachegrind's lists those that
 * reach it alone. `covered` is what the rows so far account for. */
static bool is_listed(const struct classic *classic, const cost_value *values,
                      const cost_value *covered)
{
    const struct layout *layout = classic->layout;
    for (size_t i = 0; i < layout->order.count; i++) {
        struct chosen_event sorted = layout->order.items[i];
        double total = fabs((double)classic->ledger->totals[sorted.event]);
        if (!classic->request->for_callgrind) {
            if (i == 0 || sorted.threshold < 100)
                if (total == 0
                        ? values[sorted.event] != 0
                        : fabs((double)values[sorted.event]) * 100 / total >= sorted.threshold)
                    return true;
        } else if (total > 0 && (double)covered[sorted.event] * 100 / total < sorted.threshold) {
            return true;
        }
    }
    return false;
}

static void print_entries(struct classic *classic)
{
    const struct ledger *ledger = classic->ledger;
    bool with_calls = classic->request->call_rows != CALL_ROWS_NONE;
    uint32_t *order = indices_allocate(ledger->entries.count);
    struct columns columns = columns_open(classic->layout);
    for (uint32_t i = 0; i < ledger->entries.count; i++) {
        order[i] = i;
        columns_measure(&columns, ledger->entries.items[i].values, NULL);
    }
    qsort_r(order, ledger->entries.count, sizeof *order, compare_entries, classic->layout);
    print_titles(&columns, " file:function");

    cost_value *covered = ledger_new_values(classic->ledger);
    for (size_t i = 0; i < ledger->entries.count; i++) {
        struct ledger_entry entry = ledger->entries.items[order[i]];
        if (!is_listed(classic, entry.values, covered))
            break;
        fputs(with_calls ? "\n" : "", stdout);
        print_arcs(classic, &columns, order[i], CALL_ROWS_CALLERS);
        columns_print(&columns, entry.values, NULL);
        print_entry_name(classic, with_calls ? "*  " : "", order[i], NULL);
        print_arcs(classic, &columns, order[i], CALL_ROWS_CALLEES);
        classic->chosen_files[entry.file] = classic->layout->settings->annotate;
        for (size_t event = 0; event < ledger->event_count; event++)
            covered[event] = classic->request->inclusive
                                 ? value_sum(ledger->totals[event], -entry.values[event])
                                 : value_sum(covered[event], entry.values[event]);
    }
    putchar('\n');
    columns_close(&columns);
    free(order);
}

static void print_file_title(const char *kind, const char *path)
{
    print_rule();
    print_line("-- %s-annotated source: %s", kind, path);
    print_rule();
}

/* The file that shares the longest suffix with the user's path, or PROFILE_NONE. */
static uint32_t find_file(const struct ledger *ledger, const char *path)
{
    uint32_t best = PROFILE_NONE;
    size_t best_shared = 0;
    for (size_t i = 0; i < ledger->origins.count; i++) {
        const char *recorded = ledger_name(ledger, ledger->origins.items[i].file);
        size_t shared =
            strcmp(recorded, path) == 0 ? SIZE_MAX : path_shared_components(recorded, path);
        if (shared > best_shared) {
            best_shared = shared;
            best = ledger->origins.items[i].file;
        }
    }
    return best;
}

static void explain_absence(const struct classic *classic, const char *path)
{
    print_line("  No information has been collected for %s", path);
    size_t count;
    const struct ledger_line *lines = ledger_lines_of(classic->ledger, PROFILE_UNKNOWN, &count);
    cost_value unknown = 0;
    for (size_t i = 0; i < count; i++)
        unknown += *lines[i].values;
    if (unknown != 0)
        print_line(
            "  Either none of its code ran, or it was built without -g: %s of the cost has no "
            "debug information.",
            text_share(unknown, *classic->ledger->totals).text);
    putchar('\n');
}

/* Returns whether any was annotated. */
static bool print_named_sources(struct classic *classic, cost_value *annotated)
{
    bool any = false;
    for (size_t i = 0; i < classic->request->source_count; i++) {
        const char *path = classic->request->sources[i];
        uint32_t file = find_file(classic->ledger, path);
        print_file_title("User", path);
        struct source_file source;
        struct error error;
        if (file == PROFILE_NONE) {
            explain_absence(classic, path);
        } else if (source_open_given(&classic->layout->finder, ledger_name(classic->ledger, file),
                                     path, &source, &error)) {
            layout_print_source(classic->layout, file, &source, annotated,
                                ledger_new_values(classic->ledger));
            source_close(&source);
            classic->chosen_files[file] = false;
            any = true;
        } else {
            print_line("  %s could not be read; name its folder with --include=DIR", path);
            putchar('\n');
        }
    }
    return any;
}

static void print_sources(struct classic *classic)
{
    struct ledger *ledger = classic->ledger;
    cost_value *annotated = ledger_new_values(ledger);
    bool any = print_named_sources(classic, annotated);
    size_t count;
    uint32_t *files = ledger_sorted_files(ledger, classic->chosen_files, &count);
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        struct source_file source;
        struct error error;
        if (!source_open(&classic->layout->finder, ledger_name(ledger, files[i]), &source,
                         &error)) {
            files[missing++] = files[i];
            continue;
        }
        print_file_title("Auto", source.path);
        layout_print_source(classic->layout, files[i], &source, annotated,
                            ledger_new_values(ledger));
        source_close(&source);
        any = true;
    }
    if (missing > 0) {
        print_rule();
        puts("The following files chosen for auto-annotation could not be found:");
        print_rule();
        for (size_t i = 0; i < missing; i++)
            print_line("  %s", ledger_name(ledger, files[i]));
        putchar('\n');
    }
    if (any)
        print_sum(classic->layout, annotated, "events annotated");
    free(files);
}

void layout_print_classic(struct layout *layout, const struct classic_request *request)
{
    struct classic classic = {
        .layout = layout,
        .ledger = layout->ledger,
        .request = request,
        .chosen_files = memory_zeroed(layout->ledger->names.names.count, sizeof(bool)),
    };
    settle_thresholds(&classic);
    if (request->call_rows != CALL_ROWS_NONE)
        sum_arcs(&classic);
    print_settings(&classic);
    print_sum(layout, classic.ledger->totals, "PROGRAM TOTALS");
    print_entries(&classic);
    print_sources(&classic);
    VECTOR_FREE(&classic.arcs);
    buckets_free(&classic.callers);
    buckets_free(&classic.callees);
    free(classic.chosen_files);
}
