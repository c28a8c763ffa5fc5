/* What a report shows of an analysis, and in what form; and the pieces that reports share. */
#ifndef FINEGRIND_REPORT_TEXT_VIEW_H
#define FINEGRIND_REPORT_TEXT_VIEW_H

#include "analysis/analysis.h"
#include "analysis/selection.h"
#include "analysis/sources.h"
#include "report/text/table.h"

enum report_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN
};

enum sort_key {
    SORT_SELF,
    SORT_INCLUSIVE,
    SORT_CALLS,
    SORT_NAME
};

/* Text then gets a screenful, and JSON and CSV get every row. */
#define TOP_DEFAULT UINT64_MAX

struct view {
    const struct analysis *analysis;
    struct source_finder *sources;
    const char *title; /* the first file */
    size_t file_count;
    const uint32_t *events; /* those shown; the first one leads */
    size_t event_count;
    bool events_chosen; /* by the user, so that none is dropped for lack of room */
    enum report_format format;
    struct terminal terminal;
    uint64_t top; /* the most rows to show; 0 for all */
    struct function_filter filter;
};

const char *view_event_name(const struct view *view, size_t position);

static inline cost_value view_lead(const struct view *view, const cost_value *values)
{
    return values[view->events[0]];
}

static inline cost_value view_total(const struct view *view)
{
    return view_lead(view, view->analysis->totals);
}

/* A cost of the leading event as a share of the total, which stops at 100%. */
static inline struct numeral view_share(const struct view *view, cost_value cost)
{
    return text_share(analysis_bounded(view->analysis, view->events[0], cost), view_total(view));
}

/* How many of `rows` to show, when `other_lines` of the screen are taken. */
size_t view_row_limit(const struct view *view, size_t rows, size_t other_lines);

/* What a row stands for: "function" and "Function", or a kind of group. */
const char *view_row_noun(const struct view *view);
const char *view_row_title(const struct view *view);

/* Prints one line with the profile's name and command. */
void view_print_title(const struct view *view, const char *label);

/* Prints the profile's name, command and totals, and a blank line. Returns the lines used. */
size_t view_print_heading(const struct view *view);

/* As text or as Markdown. */
void view_print_table(const struct view *view, const struct table *table);

/* Says that rows were left out, if any were. */
void view_print_more(const struct view *view, size_t left_out, const char *what);

/* The line that explains the mark "estimate". */
void view_explain_estimate(const struct view *view);
/* The same for a count of calls with "~". */
void view_explain_estimated_count(const struct view *view);

/* Adds a column for each shown event but the first, and one for why.h; and fills those of a row. */
void view_other_event_columns(const struct view *view, struct table *table);
void view_other_event_cells(const struct view *view, struct table *table, const cost_value *values);

/* The last part of the path of its file, or else of its object; NULL if neither is known. */
const char *function_place(const struct analysis_function *function);

/* Cells for a function: its name, marked if inlined; and its file, or else its object. */
struct table_cell *table_function_marked(struct table *table,
                                         const struct analysis_function *function,
                                         const char *mark); /* a further word, or NULL */
static inline struct table_cell *table_function(struct table *table,
                                                const struct analysis_function *function)
{
    return table_function_marked(table, function, NULL);
}
void table_place(struct table *table, const struct analysis_function *function);
void table_calls(struct table *table, uint64_t calls, bool is_estimate);
void table_per_call(struct table *table, cost_value cost, uint64_t calls);

/* "name (file, object)", shortened to the terminal's width. */
void view_print_function_title(const struct view *view, const struct analysis_function *function);

/* Returns the chosen functions, costliest first, to be freed. NULL chooses those that pass the
 * view's filter. */
uint32_t *view_rank_functions(const struct view *view, const bool *chosen, enum sort_key key,
                              size_t *count);

#endif
