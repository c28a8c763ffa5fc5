/* The layout of callgrind_annotate, and of cg_annotate up to Valgrind 3.20. */
#include "analysis/values.h"
#include "base/graph.h"
#include "base/path.h"
#include "cli/compat/readers/print.h"
#include "report/text.h"

#include <math.h>

#define CALLGRIND_THRESHOLD 99.0
#define CACHEGRIND_THRESHOLD 0.1

struct classic {
    struct layout *layout;
    struct script_costs *costs;
    const struct classic_request *request;
    bool *chosen_files;                    /* for each name of the script_costs */
    VECTOR(struct script_costs_call) arcs; /* the calls summed over lines, costliest first */
    struct buckets callers, callees;
};

/* Thresholds given in --sort replace --threshold. */
static void derive_thresholds(const struct classic *classic)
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
    const struct script_costs_call *a = left, *b = right;
    int order = layout_compare(layout, a->values, b->values);
    return order ? order
                 : COMPARE(hash_pair(a->caller, a->callee), hash_pair(b->caller, b->callee));
}

static void sum_arcs(struct classic *classic)
{
    struct script_costs *costs = classic->costs;
    struct map index = {0};
    for (size_t i = 0; i < costs->calls.count; i++) {
        struct script_costs_call call = costs->calls.items[i];
        uint32_t *slot = map_slot(&index, call.caller, call.callee);
        if (*slot == MAP_ABSENT) {
            *slot = (uint32_t)classic->arcs.count;
            VECTOR_PUSH(&classic->arcs,
                        (struct script_costs_call){.caller = call.caller, .callee = call.callee});
        }
        struct script_costs_call *arc = &classic->arcs.items[*slot];
        arc->count += call.count;
        if (call.values && !arc->values)
            arc->values = script_costs_new_values(costs);
        if (call.values)
            values_add(arc->values, call.values, costs->event_count);
    }
    map_free(&index);
    size_t count = classic->arcs.count;
    if (count > 0)
        qsort_r(classic->arcs.items, count, sizeof(struct script_costs_call), compare_arcs,
                classic->layout);
    uint32_t *keys = indices_allocate(count);
    for (size_t i = 0; i < count; i++)
        keys[i] = classic->arcs.items[i].callee;
    classic->callers = buckets_build(keys, count, costs->entries.count);
    for (size_t i = 0; i < count; i++)
        keys[i] = classic->arcs.items[i].caller;
    classic->callees = buckets_build(keys, count, costs->entries.count);
    free(keys);
}

static void print_entry_name(const struct classic *classic, const char *mark, uint32_t index,
                             const struct script_costs_call *arc)
{
    const struct script_costs *costs = classic->costs;
    struct script_costs_entry entry = costs->entries.items[index];
    text_print(stdout, "%s%s:%s", mark, script_costs_name(costs, entry.file),
               script_costs_name(costs, entry.function));
    if (arc)
        printf(" (%sx)", text_unsigned(arc->count).text);
    if (classic->request->for_callgrind && entry.is_home && costs->has_objects)
        text_print(stdout, " [%s]", script_costs_name(costs, entry.object));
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
        const struct script_costs_call *arc = &classic->arcs.items[arcs.items[i]];
        columns_print(columns, arc->values, NULL);
        print_entry_name(classic, callers ? "< " : ">   ", callers ? arc->caller : arc->callee,
                         arc);
    }
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const struct layout *layout = context;
    const struct script_costs *costs = layout->costs;
    const struct script_costs_entry *a = &costs->entries.items[*(const uint32_t *)left];
    const struct script_costs_entry *b = &costs->entries.items[*(const uint32_t *)right];
    int order = layout_compare(layout, a->values, b->values);
    if (order == 0)
        order = strcmp(script_costs_name(costs, a->file), script_costs_name(costs, b->file));
    if (order == 0)
        order =
            strcmp(script_costs_name(costs, a->function), script_costs_name(costs, b->function));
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
        double total = fabs((double)classic->costs->totals[sorted.event]);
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
    const struct script_costs *costs = classic->costs;
    bool with_calls = classic->request->call_rows != CALL_ROWS_NONE;
    uint32_t *order = indices_allocate(costs->entries.count);
    struct columns columns = columns_open(classic->layout);
    for (uint32_t i = 0; i < costs->entries.count; i++) {
        order[i] = i;
        columns_measure(&columns, costs->entries.items[i].values, NULL);
    }
    qsort_r(order, costs->entries.count, sizeof *order, compare_entries, classic->layout);
    print_titles(&columns, " file:function");

    cost_value *covered = script_costs_new_values(classic->costs);
    for (size_t i = 0; i < costs->entries.count; i++) {
        struct script_costs_entry entry = costs->entries.items[order[i]];
        if (!is_listed(classic, entry.values, covered))
            break;
        fputs(with_calls ? "\n" : "", stdout);
        print_arcs(classic, &columns, order[i], CALL_ROWS_CALLERS);
        columns_print(&columns, entry.values, NULL);
        print_entry_name(classic, with_calls ? "*  " : "", order[i], NULL);
        print_arcs(classic, &columns, order[i], CALL_ROWS_CALLEES);
        classic->chosen_files[entry.file] = classic->layout->settings->annotate;
        for (size_t event = 0; event < costs->event_count; event++)
            covered[event] = classic->request->inclusive
                                 ? value_sum(costs->totals[event], -entry.values[event])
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
static uint32_t find_file(const struct script_costs *costs, const char *path)
{
    uint32_t best = PROFILE_NONE;
    size_t best_shared = 0;
    for (size_t i = 0; i < costs->origins.count; i++) {
        const char *recorded = script_costs_name(costs, costs->origins.items[i].file);
        size_t shared =
            strcmp(recorded, path) == 0 ? SIZE_MAX : path_shared_components(recorded, path);
        if (shared > best_shared) {
            best_shared = shared;
            best = costs->origins.items[i].file;
        }
    }
    return best;
}

static void explain_absence(const struct classic *classic, const char *path)
{
    print_line("  No information has been collected for %s", path);
    size_t count;
    const struct script_costs_line *lines =
        script_costs_lines_of(classic->costs, PROFILE_UNKNOWN, &count);
    cost_value unknown = 0;
    for (size_t i = 0; i < count; i++)
        unknown += *lines[i].values;
    if (unknown != 0)
        print_line(
            "  Either none of its code ran, or it was built without -g: %s of the cost has no "
            "debug information.",
            text_share(unknown, *classic->costs->totals).text);
    putchar('\n');
}

/* Returns whether any was annotated. */
static bool print_named_sources(struct classic *classic, cost_value *annotated)
{
    bool any = false;
    for (size_t i = 0; i < classic->request->source_count; i++) {
        const char *path = classic->request->sources[i];
        uint32_t file = find_file(classic->costs, path);
        print_file_title("User", path);
        struct source_file source;
        struct error error;
        if (file == PROFILE_NONE) {
            explain_absence(classic, path);
        } else if (source_open_given(&classic->layout->finder,
                                     script_costs_name(classic->costs, file), path, &source,
                                     &error)) {
            layout_print_source(classic->layout, file, &source, annotated,
                                script_costs_new_values(classic->costs));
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
    struct script_costs *costs = classic->costs;
    cost_value *annotated = script_costs_new_values(costs);
    bool any = print_named_sources(classic, annotated);
    size_t count;
    uint32_t *files = script_costs_sorted_files(costs, classic->chosen_files, &count);
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        struct source_file source;
        struct error error;
        if (!source_open(&classic->layout->finder, script_costs_name(costs, files[i]), &source,
                         &error)) {
            files[missing++] = files[i];
            continue;
        }
        print_file_title("Auto", source.path);
        layout_print_source(classic->layout, files[i], &source, annotated,
                            script_costs_new_values(costs));
        source_close(&source);
        any = true;
    }
    if (missing > 0) {
        print_rule();
        puts("The following files chosen for auto-annotation could not be found:");
        print_rule();
        for (size_t i = 0; i < missing; i++)
            print_line("  %s", script_costs_name(costs, files[i]));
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
        .costs = layout->costs,
        .request = request,
        .chosen_files = memory_zeroed(layout->costs->names.names.count, sizeof(bool)),
    };
    derive_thresholds(&classic);
    if (request->call_rows != CALL_ROWS_NONE)
        sum_arcs(&classic);
    print_settings(&classic);
    print_sum(layout, classic.costs->totals, "PROGRAM TOTALS");
    print_entries(&classic);
    print_sources(&classic);
    VECTOR_FREE(&classic.arcs);
    buckets_free(&classic.callers);
    buckets_free(&classic.callees);
    free(classic.chosen_files);
}
