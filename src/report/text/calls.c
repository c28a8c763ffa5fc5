/* The callers and callees of functions. */
#include "analysis/values.h"
#include "base/graph.h"
#include "report/text/records.h"
#include "report/text/reports.h"

enum direction {
    CALLERS,
    CALLEES
};

struct neighbours {
    const struct view *view;
    struct buckets arcs[2]; /* for each direction, by function */
};

static uint32_t far_end(const struct analysis *analysis, uint32_t arc, enum direction direction)
{
    return direction == CALLERS ? analysis->arcs.items[arc].caller
                                : analysis->arcs.items[arc].callee;
}

static int compare_arcs(const void *left, const void *right, void *context)
{
    const struct view *view = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const cost_value *a_cost = analysis_arc_share(view->analysis, a),
                     *b_cost = analysis_arc_share(view->analysis, b);
    int order = COMPARE(b_cost ? value_magnitude(view_lead(view, b_cost)) : -1,
                        a_cost ? value_magnitude(view_lead(view, a_cost)) : -1);
    return order ? order : COMPARE(a, b);
}

static const uint32_t *sorted_arcs(const struct neighbours *neighbours, uint32_t function,
                                   enum direction direction, size_t *count)
{
    struct buckets arcs = neighbours->arcs[direction];
    *count = arcs.first[function + 1] - arcs.first[function];
    qsort_r(arcs.items + arcs.first[function], *count, sizeof(uint32_t), compare_arcs,
            (void *)neighbours->view);
    return arcs.items + arcs.first[function];
}

static void print_arcs(const struct neighbours *neighbours, uint32_t function,
                       enum direction direction)
{
    const struct view *view = neighbours->view;
    const struct analysis *analysis = view->analysis;
    size_t count;
    const uint32_t *arcs = sorted_arcs(neighbours, function, direction, &count);
    size_t shown = view_row_limit(view, count, view->terminal.height / 2 + 5);
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, false, "%s", "");
    table_column(&table, COLUMN_NUMBER, false, "%s", view_event_name(view, 0));
    table_column(&table, COLUMN_NUMBER, false, "Calls");
    table_column(&table, COLUMN_NUMBER, false, "Per call");
    view_other_event_columns(view, &table);
    table_column(&table, COLUMN_NAME, false, direction == CALLERS ? "Called by" : "Calls to");
    table_column(&table, COLUMN_TEXT, true, "Where");
    bool has_estimated_count = false;
    for (size_t i = 0; i < shown; i++) {
        struct analysis_arc arc = analysis->arcs.items[arcs[i]];
        const cost_value *cost = analysis_arc_share(analysis, arcs[i]);
        if (cost) {
            table_share(&table,
                        analysis_bounded(view->analysis, view->events[0], view_lead(view, cost)),
                        view_total(view));
            table_count(&table, view_lead(view, cost));
        } else {
            table_blank(&table);
            table_text(&table, STYLE_FAINT, "-");
        }
        table_calls(&table, arc.count, arc.count_estimated);
        has_estimated_count |= arc.count_estimated;
        table_per_call(&table, cost ? view_lead(view, cost) : 0, cost ? arc.count : 0);
        view_other_event_cells(view, &table, cost);
        const struct analysis_function *other =
            &analysis->functions.items[far_end(analysis, arcs[i], direction)];
        bool stands_out = arc.estimated && !analysis->profile->calls_estimated;
        table_function_marked(&table, other,
                              arc.recursive ? "recursive"
                              : stands_out  ? "estimate"
                                            : NULL);
        table_place(&table, other);
    }
    fputc('\n', view->terminal.out);
    if (count == 0)
        terminal_line(
            &view->terminal, STYLE_FAINT,
            direction == CALLEES ? "It calls nothing."
            : analysis->has_stacks
                ? "Nothing calls it: it is a root, such as a thread's start or a signal handler."
                : "Nothing calls it.");
    table_print(&table, &view->terminal);
    table_free(&table);
    view_print_more(view, count - shown, direction == CALLERS ? "caller" : "callee");
    if (has_estimated_count)
        view_explain_estimated_count(view);
}

static void print_function(const struct neighbours *neighbours, uint32_t index)
{
    const struct view *view = neighbours->view;
    const struct analysis_function *function = &view->analysis->functions.items[index];
    cost_value self = view_lead(view, analysis_self(view->analysis, index));
    cost_value inclusive = view_lead(view, analysis_inclusive(view->analysis, index));
    char *calls =
        function->calls == 0
            ? memory_copy_text("")
            : memory_format(", %s%s call%s", function->count_estimated ? "~" : "",
                            text_unsigned(function->calls).text, function->calls == 1 ? "" : "s");
    view_print_function_title(view, function);
    terminal_line(&view->terminal, STYLE_PLAIN, "Self %s %s, inclusive %s %s%s%s",
                  text_count(self).text, text_share(self, view_total(view)).text,
                  text_count(inclusive).text, view_share(view, inclusive).text,
                  function->estimated ? " (estimate)" : "", calls);
    free(calls);
    print_arcs(neighbours, index, CALLERS);
    print_arcs(neighbours, index, CALLEES);
}

static void write_json(const struct neighbours *neighbours, struct json *json, uint32_t function)
{
    const struct view *view = neighbours->view;
    const struct analysis *analysis = view->analysis;
    json_begin_object(json, NULL);
    json_function_members(json, &analysis->functions.items[function]);
    json_costs(json, "self", view, analysis_self(analysis, function));
    json_costs(json, "inclusive", view, analysis_inclusive(analysis, function));
    if (analysis->has_call_counts)
        json_unsigned(json, "calls", analysis->functions.items[function].calls);
    json_bool(json, "estimated", analysis->functions.items[function].estimated);
    if (analysis->has_estimated_counts)
        json_bool(json, "count_estimated", analysis->functions.items[function].count_estimated);
    for (enum direction direction = CALLERS; direction <= CALLEES; direction++) {
        size_t count;
        const uint32_t *arcs = sorted_arcs(neighbours, function, direction, &count);
        json_begin_array(json, direction == CALLERS ? "callers" : "callees");
        for (size_t i = 0; i < view_row_limit(view, count, 0); i++) {
            json_begin_object(json, NULL);
            json_function_members(
                json, &analysis->functions.items[far_end(analysis, arcs[i], direction)]);
            json_costs(json, "inclusive", view, analysis_arc_share(analysis, arcs[i]));
            if (analysis->has_call_counts)
                json_unsigned(json, "calls", analysis->arcs.items[arcs[i]].count);
            json_bool(json, "recursive", analysis->arcs.items[arcs[i]].recursive);
            json_bool(json, "estimated", analysis->arcs.items[arcs[i]].estimated);
            if (analysis->has_estimated_counts)
                json_bool(json, "count_estimated", analysis->arcs.items[arcs[i]].count_estimated);
            json_end_object(json);
        }
        json_end_array(json);
    }
    json_end_object(json);
}

static void write_csv(const struct neighbours *neighbours, struct records *records,
                      uint32_t function)
{
    const struct analysis *analysis = neighbours->view->analysis;
    for (enum direction direction = CALLERS; direction <= CALLEES; direction++) {
        size_t count;
        const uint32_t *arcs = sorted_arcs(neighbours, function, direction, &count);
        for (size_t i = 0; i < view_row_limit(neighbours->view, count, 0); i++) {
            records_text(records, analysis->functions.items[function].name);
            records_text(records, direction == CALLERS ? "caller" : "callee");
            records_function(records,
                             &analysis->functions.items[far_end(analysis, arcs[i], direction)]);
            records_costs(records, analysis_arc_share(analysis, arcs[i]));
            records_count(records, analysis->arcs.items[arcs[i]].count);
            records_bool(records, analysis->arcs.items[arcs[i]].recursive);
            records_bool(records, analysis->arcs.items[arcs[i]].estimated);
            records_bool(records, analysis->arcs.items[arcs[i]].count_estimated);
        }
    }
}

static void write_records(const struct neighbours *neighbours, const uint32_t *order, size_t count)
{
    const struct view *view = neighbours->view;
    const struct record_field csv_fields[] = {
        {.name = "function"},
        {.name = "relation"},
        RECORD_FUNCTION_FIELDS,
        {"inclusive", true, false},
        {"calls", false, !view->analysis->has_call_counts},
        {.name = "recursive"},
        {.name = "estimated"},
        {"count_estimated", false, !view->analysis->has_estimated_counts},
        {0},
    };
    struct records records;
    records_open_profile(&records, view);
    records_begin_list(&records, "functions", csv_fields);
    for (size_t i = 0; i < count; i++)
        if (view->format == FORMAT_JSON)
            write_json(neighbours, &records.json, order[i]);
        else
            write_csv(neighbours, &records, order[i]);
    records_end_list(&records);
    records_close(&records);
}

void report_calls(const struct view *view, const bool *chosen)
{
    const struct analysis *analysis = view->analysis;
    struct neighbours neighbours = {.view = view};
    uint32_t *keys = indices_allocate(analysis->arcs.count);
    for (enum direction direction = CALLERS; direction <= CALLEES; direction++) {
        for (uint32_t arc = 0; arc < analysis->arcs.count; arc++)
            keys[arc] = far_end(analysis, arc, direction == CALLERS ? CALLEES : CALLERS);
        neighbours.arcs[direction] =
            buckets_build(keys, analysis->arcs.count, analysis->functions.count);
    }
    free(keys);

    size_t count;
    uint32_t *order = view_rank_functions(view, chosen, SORT_INCLUSIVE, &count);
    if (view->format == FORMAT_TEXT) {
        view_print_heading(view);
        for (size_t i = 0; i < count; i++) {
            fputs(i > 0 ? "\n\n" : "", view->terminal.out);
            print_function(&neighbours, order[i]);
        }
    } else {
        write_records(&neighbours, order, count);
    }
    free(order);
    buckets_free(&neighbours.arcs[CALLERS]);
    buckets_free(&neighbours.arcs[CALLEES]);
}
