/* A comparison's list of functions, groups or lines. */
#include "analysis/diff/line_diff.h"
#include "analysis/values.h"
#include "base/path.h"
#include "report/text/diff.h"
#include "report/text/why.h"

#include <math.h>

enum {
    CALLS_COLUMN = 5,
    LAST_LEADING_COLUMN = 6 /* further events follow it */
};

/* Values are NULL on a side that lacks the row. */
struct row {
    const struct analysis_function *function;
    const cost_value *self[SIDE_COUNT], *inclusive[SIDE_COUNT];
    uint64_t calls[SIDE_COUNT];
    bool estimated; /* an inclusive cost is */
    bool count_estimated;
    const char *old_name;
    double excess_time;
    const char *line_file;
    const struct line_change *lines;
    uint32_t line[SIDE_COUNT], last_line[SIDE_COUNT];
    uint64_t rank, second_rank; /* larger comes first */
};

struct rows {
    const struct comparison *comparison;
    const struct view *view;
    bool by_line, has_inclusive, has_calls;
    bool any_passes; /* the filter */
    VECTOR(struct row) list;
};

static struct change self_change(const struct rows *rows, const struct row *row, size_t position)
{
    return comparison_change(rows->comparison, position, row->self[SIDE_OLD], row->self[SIDE_NEW]);
}

static struct change inclusive_change(const struct rows *rows, const struct row *row,
                                      size_t position)
{
    return comparison_change(rows->comparison, position, row->inclusive[SIDE_OLD],
                             row->inclusive[SIDE_NEW]);
}

static bool is_by_inclusive(const struct rows *rows)
{
    return rows->comparison->sort == SORT_INCLUSIVE && rows->has_inclusive;
}

/* The change that orders the rows. */
static struct change main_change(const struct rows *rows, const struct row *row, size_t position)
{
    return is_by_inclusive(rows) ? inclusive_change(rows, row, position)
                                 : self_change(rows, row, position);
}

static int64_t calls_change(const struct rows *rows, const struct row *row)
{
    return rows->has_calls ? (int64_t)(row->calls[SIDE_NEW] - row->calls[SIDE_OLD]) : 0;
}

/* Tables show only what changed; JSON and CSV hold every row. */
static void add_row(struct rows *rows, struct row row, bool changed_only)
{
    if (!function_filter_passes(&rows->view->filter, row.function))
        return;
    rows->any_passes = true;
    bool changed = calls_change(rows, &row) != 0;
    for (size_t i = 0; i < rows->view->event_count; i++)
        changed |= main_change(rows, &row, i).change != 0;
    if (changed_only && !changed)
        return;
    uint64_t cost = (uint64_t)value_magnitude(main_change(rows, &row, 0).change);
    uint64_t calls = (uint64_t)value_magnitude(calls_change(rows, &row));
    if (rows->comparison->sort != SORT_NAME) {
        row.rank = rows->comparison->sort == SORT_CALLS ? calls : cost;
        row.second_rank = rows->comparison->sort == SORT_CALLS
                              ? cost
                              : (uint64_t)value_magnitude(self_change(rows, &row, 0).change);
    }
    VECTOR_PUSH(&rows->list, row);
}

static void list_functions(struct rows *rows, bool changed_only)
{
    const struct pairing *pairing = &rows->comparison->pairing;
    for (uint32_t pair = 0; pair < pairing->pairs.count; pair++) {
        struct row row = {.function = pairing_function(pairing, pair)};
        if (rows->comparison->is_timed)
            row.excess_time =
                timing_change_excess(rows->comparison->timings, pairing->pairs.items[pair]);
        for (int side = 0; side < SIDE_COUNT; side++) {
            uint32_t function = pairing->pairs.items[pair].function[side];
            if (function == PROFILE_NONE)
                continue;
            row.self[side] = analysis_self(pairing->analysis[side], function);
            row.inclusive[side] = analysis_inclusive(pairing->analysis[side], function);
            const struct analysis_function *own =
                &pairing->analysis[side]->functions.items[function];
            row.calls[side] = own->calls;
            row.count_estimated |= own->count_estimated;
            row.estimated |= own->estimated && rows->has_inclusive;
            row.old_name = side == SIDE_OLD ? own->name : row.old_name;
        }
        add_row(rows, row, changed_only);
    }
}

static void list_lines(struct rows *rows, const struct line_diff *lines, bool changed_only)
{
    const struct pairing *pairing = &rows->comparison->pairing;
    for (size_t i = 0; i < lines->changes.count; i++) {
        struct line_change change = lines->changes.items[i];
        struct row row = {.function = pairing_function(pairing, change.functions),
                          .lines = &lines->changes.items[i]};
        for (int side = 0; side < SIDE_COUNT; side++) {
            if (!change.self[side])
                continue;
            row.self[side] = change.self[side];
            row.line[side] = change.first[side]->place.line;
            row.last_line[side] = change.last[side]->place.line;
            row.line_file =
                profile_name(pairing->analysis[side]->profile, change.first[side]->place.file);
        }
        add_row(rows, row, changed_only);
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->rank != b->rank)
        return COMPARE(b->rank, a->rank);
    if (a->second_rank != b->second_rank)
        return COMPARE(b->second_rank, a->second_rank);
    int order = strcmp(a->function->name, b->function->name);
    if (order == 0)
        order = strcmp(a->function->file, b->function->file);
    return order ? order
                 : COMPARE(hash_pair(a->line[SIDE_NEW], a->line[SIDE_OLD]),
                           hash_pair(b->line[SIDE_NEW], b->line[SIDE_OLD]));
}

static void add_cells(const struct rows *rows, struct table *table, const struct row *row)
{
    struct change change = main_change(rows, row, 0);
    comparison_change_cell(table, change.change, change.is_noise);
    if (!row->self[SIDE_OLD] || !row->self[SIDE_NEW])
        table_text(table, STYLE_PLAIN, row->self[SIDE_NEW] ? "new" : "gone");
    else if (change.cost[SIDE_OLD] != 0 && change.change != 0)
        table_text(table, STYLE_PLAIN, "%+.1f%%",
                   100 * (double)change.change / fabs((double)change.cost[SIDE_OLD]));
    else
        table_blank(table);
    table_text(table, STYLE_FAINT, "%s", change.is_noise ? "noise" : "");
    table_count(table, change.cost[SIDE_OLD]);
    table_count(table, change.cost[SIDE_NEW]);
    if (calls_change(rows, row) != 0)
        table_change(table, calls_change(rows, row));
    else
        table_blank(table);
    if (rows->has_inclusive) {
        change = rows->comparison->sort == SORT_INCLUSIVE ? self_change(rows, row, 0)
                                                          : inclusive_change(rows, row, 0);
        comparison_change_cell(table, change.change, change.is_noise);
    } else {
        table_blank(table);
    }
    for (size_t i = 1; i < rows->view->event_count; i++) {
        change = main_change(rows, row, i);
        comparison_change_cell(table, change.change, change.is_noise);
    }
    const struct view *const *views = rows->comparison->views;
    const cost_value *const *values = is_by_inclusive(rows) ? row->inclusive : row->self;
    why_cell(table,
             why_of_change(views[SIDE_OLD], values[SIDE_OLD], views[SIDE_NEW], values[SIDE_NEW]));
    if (rows->by_line) {
        table_text(table, STYLE_PLAIN, "%s:%s", path_suffix(row->line_file, 1),
                   line_change_label(row->lines).text);
        table_function(table, row->function);
    } else {
        table_function_marked(table, row->function, row->estimated ? "estimate" : NULL);
        table_place(table, row->function);
    }
}

/* A row whose leading event did not change keeps the column that says what did. */
static void keep_telling_column(const struct rows *rows, struct table *table, const struct row *row)
{
    size_t position = 0;
    while (position < rows->view->event_count && main_change(rows, row, position).change == 0)
        position++;
    if (position == rows->view->event_count)
        table->columns.items[CALLS_COLUMN].optional = false;
    else if (position > 0)
        table->columns.items[LAST_LEADING_COLUMN + position].optional = false;
}

static void print_table(const struct rows *rows, size_t other_lines)
{
    const struct view *view = rows->view;
    const char *noun = rows->by_line ? "line" : view_row_noun(view);
    if (rows->list.count == 0) {
        terminal_line(&view->terminal, STYLE_PLAIN,
                      rows->any_passes ? "No %s changed." : "No %s matches the filters.", noun);
        return;
    }
    bool by_inclusive = is_by_inclusive(rows);
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, false, "%s %s", by_inclusive ? "Incl" : "Self",
                 view_event_name(view, 0));
    table_column(&table, COLUMN_NUMBER, false, "%s", "");
    table_column(&table, COLUMN_NUMBER, false, "%s", "");
    table_column(&table, COLUMN_NUMBER, false, "Old");
    table_column(&table, COLUMN_NUMBER, false, "New");
    table_column(&table, COLUMN_NUMBER, rows->comparison->sort != SORT_CALLS, "Calls");
    table_column(&table, COLUMN_NUMBER, true, by_inclusive ? "Self" : "Inclusive");
    view_other_event_columns(view, &table);
    if (rows->by_line)
        table_column(&table, COLUMN_TEXT, false, "Line");
    table_column(&table, COLUMN_NAME, false, "%s", view_row_title(view));
    if (!rows->by_line)
        table_column(&table, COLUMN_TEXT, true, "Where");
    size_t shown = rows->comparison->has_leading_places
                       ? comparison_row_limit(rows->comparison, rows->list.count, other_lines + 2)
                       : view_row_limit(view, rows->list.count, other_lines + 2);
    bool has_estimate = false;
    for (size_t i = 0; i < shown; i++) {
        add_cells(rows, &table, &rows->list.items[i]);
        keep_telling_column(rows, &table, &rows->list.items[i]);
        has_estimate |= rows->list.items[i].estimated;
    }
    comparison_print_table(rows->comparison, &table);
    fputs(view->format == FORMAT_MARKDOWN && shown < rows->list.count ? "\n" : "",
          view->terminal.out);
    view_print_more(view, rows->list.count - shown, noun);
    if (has_estimate) {
        fputs(view->format == FORMAT_MARKDOWN ? "\n" : "", view->terminal.out);
        view_explain_estimate(view);
    }
}

/* Writes three fields: old, new and change. */
static void write_costs(const struct rows *rows, struct records *records,
                        const cost_value *const values[SIDE_COUNT], cost_value *scratch)
{
    size_t count = rows->view->event_count;
    for (size_t i = 0; i < count; i++) {
        struct change change =
            comparison_change(rows->comparison, i, values[SIDE_OLD], values[SIDE_NEW]);
        scratch[i] = change.cost[SIDE_OLD];
        scratch[count + i] = change.cost[SIDE_NEW];
        scratch[2 * count + i] = change.change;
    }
    for (size_t field = 0; field < 3; field++)
        records_shown_costs(records, scratch + field * count);
}

static void write_records(const struct rows *rows, struct records *records)
{
    bool is_data = rows->view->analysis->options.grouping == GROUP_BY_DATA;
    const struct view *const *views = rows->comparison->views;
    bool has_estimated_counts = views[SIDE_OLD]->analysis->has_estimated_counts ||
                                views[SIDE_NEW]->analysis->has_estimated_counts;
    const struct record_field fields[] = {
        RECORD_FUNCTION_FIELDS,
        {"kind", false, !is_data},
        {"line_file", false, !rows->by_line},
        {"old_line", false, !rows->by_line},
        {"new_line", false, !rows->by_line},
        {.name = "present"},
        {"old_self", true, false},
        {"new_self", true, false},
        {"self_change", true, false},
        {"old_inclusive", true, !rows->has_inclusive},
        {"new_inclusive", true, !rows->has_inclusive},
        {"inclusive_change", true, !rows->has_inclusive},
        {"old_calls", false, !rows->has_calls},
        {"new_calls", false, !rows->has_calls},
        {"noise", false, !comparison_is_sampled(rows->comparison)},
        {"estimated", false, !rows->has_inclusive},
        {"old_name", false, rows->by_line},
        {"excess_time", false, rows->by_line || !rows->comparison->is_timed},
        {"old_last_line", false, !rows->by_line},
        {"new_last_line", false, !rows->by_line},
        {"count_estimated", false, !rows->has_calls || !has_estimated_counts},
        {0},
    };
    cost_value *scratch = values_allocate(3, rows->view->event_count);
    records_begin_list(records, rows->by_line ? "lines" : is_data ? "data" : "functions", fields);
    for (size_t i = 0; i < view_row_limit(rows->view, rows->list.count, 0); i++) {
        const struct row *row = &rows->list.items[i];
        records_function(records, row->function);
        records_text(records, row->function->object);
        records_text(records, row->line_file);
        records_count(records, row->line[SIDE_OLD]);
        records_count(records, row->line[SIDE_NEW]);
        records_text(records, !row->self[SIDE_OLD] ? "new" : !row->self[SIDE_NEW] ? "old" : "both");
        write_costs(rows, records, row->self, scratch);
        write_costs(rows, records, row->inclusive, scratch);
        records_count(records, row->calls[SIDE_OLD]);
        records_count(records, row->calls[SIDE_NEW]);
        records_bool(records, main_change(rows, row, 0).is_noise);
        records_bool(records, row->estimated);
        records_text(records, row->old_name);
        records_real(records, row->excess_time);
        records_count(records, row->last_line[SIDE_OLD]);
        records_count(records, row->last_line[SIDE_NEW]);
        records_bool(records, row->count_estimated);
    }
    records_end_list(records);
    free(scratch);
}

void diff_write_rows(const struct comparison *comparison, struct records *records,
                     size_t other_lines)
{
    const struct view *old = comparison->views[SIDE_OLD], *new = comparison->views[SIDE_NEW];
    bool by_line = comparison->rows == DIFF_BY_LINE;
    struct rows rows = {
        .comparison = comparison,
        .view = new,
        .by_line = by_line,
        .any_passes = comparison->pairing.pairs.count == 0,
        .has_inclusive = !by_line && old->analysis->has_inclusive &&new->analysis->has_inclusive,
        .has_calls = !by_line && old->analysis->has_call_counts &&new->analysis->has_call_counts,
    };
    struct line_diff lines = {0};
    if (by_line) {
        line_diff_build(&lines, &comparison->pairing,
                        (const uint32_t[]){old->events[0], new->events[0]},
                        (struct source_finder *[]){old->sources, new->sources});
        list_lines(&rows, &lines, !records);
    } else {
        list_functions(&rows, !records);
    }
    if (rows.list.count > 0)
        qsort(rows.list.items, rows.list.count, sizeof(struct row), compare_rows);
    if (records)
        write_records(&rows, records);
    else
        print_table(&rows, other_lines);
    VECTOR_FREE(&rows.list);
    line_diff_free(&lines);
}
