/* The flat profile. */
#include "analysis/margin.h"
#include "analysis/values.h"
#include "profile/producer.h"
#include "report/text/disagreements.h"
#include "report/text/records.h"
#include "report/text/reports.h"
#include "report/text/why.h"

static void write_records(const struct view *view, const uint32_t *order, size_t count)
{
    const struct analysis *analysis = view->analysis;
    struct timing timing;
    bool is_timed = timing_open(&timing, analysis, view->events, view->event_count);
    const struct record_field fields[] = {
        RECORD_FUNCTION_FIELDS,
        {"self", true, false},
        {"inclusive", true, !analysis->has_inclusive},
        {"calls", false, !analysis->has_call_counts},
        {"cycle", false, !analysis->has_inclusive || analysis->has_stacks},
        {"margin", false, !margin_applies(analysis, view->events[0])},
        {"estimated", false, !analysis->has_inclusive},
        {"excess_time", false, !is_timed},
        {"count_estimated", false, !analysis->has_estimated_counts},
        {0},
    };
    struct records records;
    records_open_profile(&records, view);
    records_begin_list(&records, "functions", fields);
    for (size_t i = 0; i < view_row_limit(view, count, 0); i++) {
        const struct analysis_function *function = &analysis->functions.items[order[i]];
        const cost_value *self = analysis_self(analysis, order[i]);
        records_function(&records, function);
        records_costs(&records, self);
        records_costs(&records, analysis_inclusive(analysis, order[i]));
        records_count(&records, function->calls);
        records_count(&records, function->cycle);
        records_real(&records,
                     100 * margin_of_share(analysis, view->events[0], view_lead(view, self)));
        records_bool(&records, function->estimated);
        records_real(&records, is_timed ? timing_excess(&timing, order[i]) : 0);
        records_bool(&records, function->count_estimated);
    }
    records_end_list(&records);
    records_close(&records);
}

/* `timing` may be NULL. */
static void add_columns(const struct view *view, struct table *table, enum sort_key key,
                        const struct timing *timing)
{
    table_column(table, COLUMN_NUMBER, false, "%s", "");
    table_column(table, COLUMN_NUMBER, false, "Self%s%s", view->event_count > 1 ? " " : "",
                 view->event_count > 1 ? view_event_name(view, 0) : "");
    table_column(table, COLUMN_NUMBER, false, "Margin");
    table_column(table, COLUMN_NUMBER, false, "%s", "");
    table_column(table, COLUMN_NUMBER, false, "Incl.");
    table_column(table, COLUMN_NUMBER, false, "Calls");
    table_column(table, COLUMN_NUMBER, view->events_chosen && view->event_count > 1, "Per call");
    for (size_t i = 1; i < view->event_count; i++)
        table_column(table, COLUMN_NUMBER,
                     !view->events_chosen && !(timing && view->events[i] == timing->time_event),
                     "%s%s", key == SORT_INCLUSIVE ? "Incl. " : "", view_event_name(view, i));
    why_column(table);
    table_column(table, COLUMN_NAME, false, "%s", view_row_title(view));
    table_column(table, COLUMN_TEXT, true, "Where");
}

enum mark {
    MARK_NONE,
    MARK_CYCLE,
    MARK_ESTIMATE,
    MARK_COUNT
};

/* Where all calls are estimates, the heading says so once. */
static enum mark mark_of(const struct analysis *analysis, const struct analysis_function *function)
{
    bool stands_out = function->estimated && !analysis->profile->calls_estimated;
    if (analysis->has_stacks)
        return stands_out ? MARK_ESTIMATE : MARK_NONE;
    return function->cycle || stands_out ? MARK_CYCLE : MARK_NONE;
}

static enum mark add_row(const struct view *view, struct table *table, uint32_t index,
                         enum sort_key key)
{
    const struct analysis *analysis = view->analysis;
    const struct analysis_function *function = &analysis->functions.items[index];
    cost_value self = view_lead(view, analysis_self(analysis, index));
    cost_value inclusive = view_lead(view, analysis_inclusive(analysis, index));
    table_share(table, self, view_total(view));
    table_count(table, self);
    if (margin_applies(analysis, view->events[0]))
        table_text(table, STYLE_FAINT, "±%.1f",
                   100 * margin_of_share(analysis, view->events[0], self));
    else
        table_blank(table);
    if (analysis->has_inclusive) {
        table_text(table, STYLE_PLAIN, "%s", view_share(view, inclusive).text);
        table_count(table, inclusive);
    } else {
        table_blank(table);
        table_blank(table);
    }
    table_calls(table, function->calls, function->count_estimated);
    table_per_call(table, inclusive,
                   analysis->options.grouping == GROUP_BY_FUNCTION ? function->calls : 0);
    view_other_event_cells(view, table,
                           key == SORT_INCLUSIVE ? analysis_inclusive(analysis, index)
                                                 : analysis_self(analysis, index));
    static const char *const words[MARK_COUNT] = {
        [MARK_CYCLE] = "cycle", [MARK_ESTIMATE] = "estimate"};
    enum mark mark = mark_of(analysis, function);
    table_function_marked(table, function, words[mark]);
    table_place(table, function);
    return mark;
}

static void print_table(const struct view *view, const uint32_t *order, size_t count,
                        enum sort_key key)
{
    size_t heading_lines = view_print_heading(view);
    if (count == 0) {
        terminal_line(&view->terminal, STYLE_PLAIN, "%s",
                      view->analysis->functions.count ? "Nothing matches the filters."
                      : producer_of(view->analysis->profile) == PRODUCER_CALLGRIND
                          ? "The profile holds no cost. Was collection or instrumentation off?"
                          : "The profile holds no cost.");
        return;
    }
    struct timing timing;
    bool is_timed = timing_open(&timing, view->analysis, view->events, view->event_count);
    if (is_timed)
        heading_lines += disagreements_print(view, &timing);
    size_t shown = view_row_limit(view, count, heading_lines + 3);
    struct table table = {0};
    add_columns(view, &table, key, is_timed ? &timing : NULL);
    bool is_used[MARK_COUNT] = {false}, has_estimated_count = false;
    for (size_t i = 0; i < shown; i++) {
        is_used[add_row(view, &table, order[i], key)] = true;
        has_estimated_count |= view->analysis->functions.items[order[i]].count_estimated;
    }
    view_print_table(view, &table);
    table_free(&table);
    view_print_more(view, count - shown, view_row_noun(view));
    if (is_used[MARK_ESTIMATE])
        view_explain_estimate(view);
    if (has_estimated_count)
        view_explain_estimated_count(view);
    if (is_used[MARK_CYCLE])
        terminal_line(&view->terminal, STYLE_FAINT,
                      "(cycle): its inclusive cost leaves out calls that can lead back to it.");
}

void report_functions(const struct view *view, enum sort_key key)
{
    size_t count;
    uint32_t *order = view_rank_functions(view, NULL, key, &count);
    if (view->format == FORMAT_TEXT || view->format == FORMAT_MARKDOWN)
        print_table(view, order, count, key);
    else
        write_records(view, order, count);
    free(order);
}
