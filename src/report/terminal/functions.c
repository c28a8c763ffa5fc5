/* The list of functions, and one function's callers and callees. */
#include "analysis/values.h"
#include "report/terminal/browser.h"
#include "report/text/why.h"
#include "rules/query.h"

#include <regex.h>
#include <string.h>

const uint32_t *functions_ranked(struct browser *browser)
{
    if (!browser->ranked)
        browser->ranked =
            view_rank_functions(&browser->view, NULL, browser->sort, &browser->ranked_count);
    return browser->ranked;
}

struct list_row *functions_add_row(struct list *list, const struct analysis *analysis,
                                   uint32_t function)
{
    const struct analysis_function *named = &analysis->functions.items[function];
    struct list_row *row = list_add(list, named->name);
    row->function = function;
    static const char *const marks[2][2] = {{NULL, " (estimate)"},
                                            {" (inlined)", " (inlined, estimate)"}};
    row->suffix = marks[named->inlined][named->estimated && !analysis->profile->calls_estimated];
    row->suffix = named->count_estimated && !row->suffix ? " (calls estimated)" : row->suffix;
    row->where = function_place(named);
    return row;
}

bool *functions_search(const struct analysis *analysis, const char *search)
{
    bool *found = memory_zeroed(analysis->functions.count, sizeof *found);
    bool any = false;
    for (size_t i = 0; i < analysis->functions.count; i++)
        any |= found[i] = strcasestr(analysis->functions.items[i].name, search) != NULL;
    regex_t pattern;
    if (any || !query_looks_like_pattern(search) ||
        regcomp(&pattern, search, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return found;
    for (size_t i = 0; i < analysis->functions.count; i++)
        found[i] = regexec(&pattern, analysis->functions.items[i].name, 0, NULL, 0) == 0;
    regfree(&pattern);
    return found;
}

void functions_place_cursor(struct browser *browser, size_t first_row)
{
    const struct list *list = &browser->list;
    for (size_t row = first_row; row < list->rows.count && !browser->now.is_placed; row++)
        if (list->rows.items[row].function == browser->now.function) {
            list_centre(list, &browser->now.at, row, browser_height());
            return;
        }
}

static cost_value call_figure(uint64_t calls)
{
    return calls == 0 ? LIST_BLANK : calls < INT64_MAX ? (cost_value)calls : INT64_MAX;
}

static void fill_functions(struct browser *browser)
{
    const struct analysis *analysis = browser->analysis;
    struct list *list = &browser->list;
    const char *search = browser->now.search;
    enum sort_key sort = browser->sort;
    list->columns[0] = (struct list_column){FIGURE_COST, sort == SORT_SELF ? "*Self" : "Self"};
    if (analysis->has_inclusive)
        list->columns[1] =
            (struct list_column){FIGURE_COST, sort == SORT_INCLUSIVE ? "*Incl." : "Incl."};
    if (analysis->has_call_counts)
        list->columns[2] =
            (struct list_column){FIGURE_COUNT, sort == SORT_CALLS ? "*Calls" : "Calls"};
    const uint32_t *ranked = functions_ranked(browser);
    bool *found = functions_search(analysis, search);
    for (size_t i = 0; i < browser->ranked_count; i++) {
        if (!found[ranked[i]])
            continue;
        struct list_row *row = functions_add_row(list, analysis, ranked[i]);
        row->figures[0] = analysis_self(analysis, ranked[i])[browser->event];
        row->figures[1] = analysis_inclusive(analysis, ranked[i])[browser->event];
        row->figures[2] = call_figure(analysis->functions.items[ranked[i]].calls);
        const cost_value *values =
            (sort == SORT_INCLUSIVE ? analysis_inclusive : analysis_self)(analysis, ranked[i]);
        list_explain(list, row, why_of(&browser->view, values).text);
    }
    free(found);
    list->title = list_text(list, "%sFunction (%s%s%s)", sort == SORT_NAME ? "*" : "",
                            text_unsigned(list->rows.count).text, *search ? " with " : "", search);
    if (!list->rows.count)
        list_note(list, *search ? "No name matches." : "The profile has no functions.");
    functions_place_cursor(browser, 0);
}

const struct page functions_page = {
    .keys = "3",
    .name = "Functions",
    .hint = "Enter source  u caller  n callee  / search  o order  e event",
    .fill = fill_functions,
};

static int compare_arcs(const void *left, const void *right, void *context)
{
    const struct browser *browser = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const cost_value *a_cost = analysis_arc_share(browser->analysis, a);
    const cost_value *b_cost = analysis_arc_share(browser->analysis, b);
    int order = COMPARE(b_cost ? value_magnitude(b_cost[browser->event]) : -1,
                        a_cost ? value_magnitude(a_cost[browser->event]) : -1);
    return order ? order : COMPARE(a, b);
}

/* Costliest first, to be freed. */
static uint32_t *arcs_of(const struct browser *browser, uint32_t function, bool callers,
                         size_t *count)
{
    const struct analysis *analysis = browser->analysis;
    VECTOR(uint32_t) arcs = {0};
    for (uint32_t i = 0; i < analysis->arcs.count; i++)
        if ((callers ? analysis->arcs.items[i].callee : analysis->arcs.items[i].caller) == function)
            VECTOR_PUSH(&arcs, i);
    if (arcs.count)
        qsort_r(arcs.items, arcs.count, sizeof *arcs.items, compare_arcs, (void *)browser);
    *count = arcs.count;
    return arcs.items;
}

uint32_t functions_neighbour(const struct browser *browser, uint32_t function, bool caller)
{
    size_t count = 0;
    uint32_t *arcs = arcs_of(browser, function, caller, &count);
    uint32_t found = PROFILE_NONE;
    for (size_t i = 0; i < count && found == PROFILE_NONE; i++) {
        struct analysis_arc arc = browser->analysis->arcs.items[arcs[i]];
        found = arc.caller == arc.callee ? PROFILE_NONE : caller ? arc.caller : arc.callee;
    }
    free(arcs);
    return found;
}

/* The costliest on each side stand next to the function. */
static void add_neighbours(struct browser *browser, bool callers)
{
    const struct analysis *analysis = browser->analysis;
    size_t count = 0;
    uint32_t *arcs = arcs_of(browser, browser->now.function, callers, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t index = arcs[callers ? count - 1 - i : i];
        struct analysis_arc arc = analysis->arcs.items[index];
        const cost_value *cost = analysis_arc_share(analysis, index);
        struct list_row *row =
            functions_add_row(&browser->list, analysis, callers ? arc.caller : arc.callee);
        row->prefix = callers ? "from " : "  to ";
        row->suffix = arc.recursive && !row->suffix ? " (recursive)" : row->suffix;
        row->figures[0] = cost ? cost[browser->event] : LIST_BLANK;
        row->figures[1] = call_figure(arc.count);
    }
    free(arcs);
}

static void fill_calls(struct browser *browser)
{
    const struct analysis *analysis = browser->analysis;
    struct list *list = &browser->list;
    uint32_t function = browser->now.function;
    if (!analysis->has_inclusive) {
        list_note(list, "The profile has no call graph.");
        return;
    }
    list->title = "Callers, the function, callees";
    list->columns[0] = (struct list_column){FIGURE_COST, "Incl."};
    if (analysis->has_call_counts)
        list->columns[1] = (struct list_column){FIGURE_COUNT, "Calls"};
    add_neighbours(browser, true);
    size_t own_row = list->rows.count;
    struct list_row *row = functions_add_row(list, analysis, function);
    row->style = STYLE_HEADING;
    row->figures[0] = analysis_inclusive(analysis, function)[browser->event];
    row->figures[1] = call_figure(analysis->functions.items[function].calls);
    add_neighbours(browser, false);
    functions_place_cursor(browser, own_row);
}

static bool follow_call(struct browser *browser, int key)
{
    const struct list_row *row = browser_row(browser);
    if ((key != PRESS_ENTER && key != PRESS_RIGHT) || !row ||
        row->function == browser->now.function)
        return false;
    browser_visit(browser, &calls_page, row->function, (struct profile_place){0});
    return true;
}

const struct page calls_page = {
    .keys = "4",
    .name = "Calls",
    .hint = "Enter follow  7 source  u caller  n callee  f focus  [ back",
    .fill = fill_calls,
    .press = follow_call,
};
