#include "report/text/view.h"

#include "analysis/margin.h"
#include "analysis/values.h"
#include "base/path.h"
#include "report/text/why.h"

enum {
    ROWS_WITHOUT_A_SCREEN = 40,
    LEAST_ROWS = 5,
    WIDEST_TITLE = 200
};

const char *view_event_name(const struct view *view, size_t position)
{
    const struct profile *profile = view->analysis->profile;
    return profile_name(profile, profile->events.items[view->events[position]].name);
}

static const struct {
    const char *noun, *title;
} row_kinds[] = {
    [GROUP_BY_FUNCTION] = {"function", "Function"},
    [GROUP_BY_FILE] = {"file", "File"},
    [GROUP_BY_OBJECT] = {"object", "Object"},
    [GROUP_BY_CLASS] = {"scope", "Class or namespace"},
    [GROUP_BY_PROCESS] = {"program", "Program"},
    [GROUP_BY_DATA] = {"row", "Data"},
};

const char *view_row_noun(const struct view *view)
{
    return row_kinds[view->analysis->options.grouping].noun;
}

const char *view_row_title(const struct view *view)
{
    return row_kinds[view->analysis->options.grouping].title;
}

size_t view_row_limit(const struct view *view, size_t rows, size_t other_lines)
{
    uint64_t limit = view->top ? view->top : UINT64_MAX;
    if (view->top == TOP_DEFAULT &&
        (view->format == FORMAT_TEXT || view->format == FORMAT_MARKDOWN)) {
        size_t height = view->format == FORMAT_TEXT ? view->terminal.height : 0;
        other_lines += 2; /* the command above and the prompt below */
        limit = height == 0                         ? ROWS_WITHOUT_A_SCREEN
                : height > other_lines + LEAST_ROWS ? height - other_lines
                                                    : LEAST_ROWS;
    }
    return rows < limit ? rows : (size_t)limit;
}

static size_t title_width(const struct view *view)
{
    return view->terminal.width ? view->terminal.width : WIDEST_TITLE;
}

/* Frees the text. */
static void print_fitted(const struct view *view, enum text_style style, char *text)
{
    char *fitted = text_cut(text, title_width(view));
    terminal_line(&view->terminal, style, "%s", fitted);
    free(fitted);
    free(text);
}

static size_t print_totals(const struct view *view)
{
    size_t lines = 1;
    size_t column = 0;
    for (size_t i = 0; i < view->event_count; i++) {
        char *total =
            memory_format("%s %s", text_count(view->analysis->totals[view->events[i]]).text,
                          view_event_name(view, i));
        const char *gap = i == 0 ? "Total: " : ", ";
        if (i > 0 && view->terminal.width &&
            column + text_width(total) + 3 > view->terminal.width) {
            gap = ",\n       ";
            column = strlen("       ") - strlen(gap);
            lines++;
        }
        fputs(gap, view->terminal.out);
        terminal_write(&view->terminal, i == 0 ? STYLE_HEADING : STYLE_PLAIN, total);
        column += strlen(gap) + text_width(total);
        free(total);
    }
    fputc('\n', view->terminal.out);
    return lines;
}

void view_print_title(const struct view *view, const char *label)
{
    const struct profile *profile = view->analysis->profile;
    uint32_t command = profile->parts.items[0].command;
    char others[48] = "";
    if (view->file_count > 1)
        snprintf(others, sizeof others, " and %zu more", view->file_count - 1);
    print_fitted(view, STYLE_PLAIN,
                 memory_format("%s%s%s%s%s", label, view->title, others,
                               command == PROFILE_UNKNOWN ? "" : ": ",
                               command == PROFILE_UNKNOWN ? "" : profile_name(profile, command)));
}

size_t view_print_heading(const struct view *view)
{
    const struct profile *profile = view->analysis->profile;
    view_print_title(view, "");
    size_t lines = 2 + print_totals(view);
    lines += why_print_totals(view, NULL);
    if (margin_applies(view->analysis, view->events[0])) {
        terminal_line(
            &view->terminal, STYLE_FAINT,
            "From %s samples: shares are within %.1f points, with 95%% confidence.",
            text_count((int64_t)margin_sample_count(view->analysis, view->events[0])).text,
            100 * figure_widest_margin(margin_sample_count(view->analysis, view->events[0])));
        lines++;
    }
    if (profile->calls_estimated) {
        terminal_line(
            &view->terminal, STYLE_FAINT,
            "Inclusive cost is an estimate: a function's cost is shared among its callers.");
        lines++;
    }
    if (profile->sampled && profile->stacks_merged && view->analysis->has_stacks) {
        terminal_line(&view->terminal, STYLE_FAINT,
                      "The recording reached its limit of stack nodes; further paths are merged.");
        lines++;
    }
    fputc('\n', view->terminal.out);
    return lines;
}

void view_print_table(const struct view *view, const struct table *table)
{
    if (view->format == FORMAT_MARKDOWN)
        table_print_markdown(table, view->terminal.out);
    else
        table_print(table, &view->terminal);
}

void view_print_more(const struct view *view, size_t left_out, const char *what)
{
    if (left_out > 0)
        terminal_line(&view->terminal, STYLE_FAINT, "... and %s more %s%s; --top=0 shows all.",
                      text_unsigned(left_out).text, what, left_out == 1 ? "" : "s");
}

void view_other_event_columns(const struct view *view, struct table *table)
{
    for (size_t i = 1; i < view->event_count; i++)
        table_column(table, COLUMN_NUMBER, !view->events_chosen, "%s", view_event_name(view, i));
    why_column(table);
}

void view_other_event_cells(const struct view *view, struct table *table, const cost_value *values)
{
    for (size_t i = 1; i < view->event_count; i++)
        if (values)
            table_count(table, values[view->events[i]]);
        else
            table_blank(table);
    why_cell(table, why_of(view, values));
}

void view_explain_estimate(const struct view *view)
{
    const struct profile *profile = view->analysis->profile;
    const char *advice = view->analysis->flattens_loops
                             ? "the functions of a wide loop of tail calls leave out each other's"
                         : profile->stacks_merged ? "record with more --stack-nodes"
                                                  : "record with stacks";
    terminal_line(&view->terminal, STYLE_FAINT, "(estimate): the inclusive cost is not exact; %s.",
                  advice);
}

void view_explain_estimated_count(const struct view *view)
{
    terminal_line(
        &view->terminal, STYLE_FAINT,
        "~: an estimate. For generated code that is entered by jumps, returns are counted.");
}

struct table_cell *table_function_marked(struct table *table,
                                         const struct analysis_function *function, const char *mark)
{
    struct table_cell *cell = table_text(table, STYLE_PLAIN, "%s", function->name);
    if (mark) {
        char *suffix = memory_format(" (%s%s)", function->inlined ? "inlined, " : "", mark);
        cell->suffix = table_keep(table, suffix);
        free(suffix);
    } else if (function->inlined) {
        cell->suffix = " (inlined)";
    }
    return cell;
}

static bool is_known(const char *path)
{
    return *path && strcmp(path, "???") != 0;
}

const char *function_place(const struct analysis_function *function)
{
    const char *path = is_known(function->file) ? function->file : function->object;
    return is_known(path) && path != function->name ? path_suffix(path, 1) : NULL;
}

void table_place(struct table *table, const struct analysis_function *function)
{
    if (function_place(function))
        table_text(table, STYLE_FAINT, "%s", function_place(function));
    else
        table_blank(table);
}

void table_calls(struct table *table, uint64_t calls, bool is_estimate)
{
    if (calls > INT64_MAX || is_estimate)
        table_text(table, STYLE_PLAIN, "%s%s", is_estimate ? "~" : "", text_unsigned(calls).text);
    else if (calls > 0)
        table_count(table, (int64_t)calls);
    else
        table_blank(table);
}

void table_per_call(struct table *table, cost_value cost, uint64_t calls)
{
    if (calls == 0 || calls > INT64_MAX) {
        table_blank(table);
        return;
    }
    cost_value count = (cost_value)calls;
    cost_value whole = cost / count;
    if (cost % count != 0 && value_magnitude(whole) < 10)
        table_text(table, STYLE_PLAIN, "%.2f", (double)cost / (double)count);
    else
        table_count(table, whole + (cost % count > (count - 1) / 2));
}

void view_print_function_title(const struct view *view, const struct analysis_function *function)
{
    char *name = text_shorten(function->name, title_width(view));
    terminal_line(&view->terminal, STYLE_HEADING, "%s%s", name,
                  function->inlined ? " (inlined)" : "");
    free(name);
    bool has_file = is_known(function->file);
    bool has_object = is_known(function->object);
    if (has_file || has_object)
        print_fitted(view, STYLE_FAINT,
                     memory_format("%s%s%s", has_file ? function->file : "",
                                   has_file && has_object ? " in " : "",
                                   has_object ? function->object : ""));
}

struct ranked {
    uint64_t first, second; /* larger comes first */
    const struct analysis_function *function;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->first != b->first)
        return COMPARE(b->first, a->first);
    if (a->second != b->second)
        return COMPARE(b->second, a->second);
    int order = strcmp(a->function->name, b->function->name);
    return order ? order : COMPARE(a->function, b->function);
}

uint32_t *view_rank_functions(const struct view *view, const bool *chosen, enum sort_key key,
                              size_t *count)
{
    const struct analysis *analysis = view->analysis;
    struct ranked *ranked = memory_zeroed(analysis->functions.count, sizeof *ranked);
    *count = 0;
    for (size_t i = 0; i < analysis->functions.count; i++) {
        const struct analysis_function *function = &analysis->functions.items[i];
        if (chosen ? !chosen[i] : !function_filter_passes(&view->filter, function))
            continue;
        uint64_t self = (uint64_t)value_magnitude(view_lead(view, analysis_self(analysis, i)));
        uint64_t inclusive =
            (uint64_t)value_magnitude(view_lead(view, analysis_inclusive(analysis, i)));
        const struct ranked by_key[] = {
            [SORT_SELF] = {self, inclusive, function},
            [SORT_INCLUSIVE] = {inclusive, self, function},
            [SORT_CALLS] = {function->calls, inclusive, function},
            [SORT_NAME] = {0, 0, function},
        };
        ranked[(*count)++] = by_key[key];
    }
    qsort(ranked, *count, sizeof *ranked, compare_ranked);
    uint32_t *order = indices_allocate(*count);
    for (size_t i = 0; i < *count; i++)
        order[i] = (uint32_t)(ranked[i].function - analysis->functions.items);
    free(ranked);
    return order;
}
