#include "report/text/disagreements.h"

enum {
    MOST_ROWS = 5
};

static const char *event_name(const struct timing *timing, uint32_t event)
{
    const struct profile *profile = timing->analysis->profile;
    return profile_name(profile, profile->events.items[event].name);
}

static struct table start_table(const struct timing *timing)
{
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, false, "%s", event_name(timing, timing->count_event));
    table_column(&table, COLUMN_NUMBER, false, "%s", event_name(timing, timing->time_event));
    table_column(&table, COLUMN_TEXT, false, "%s", "");
    table_column(&table, COLUMN_NAME, false, "Where counts and time disagree");
    return table;
}

static size_t row_count(const struct table *table)
{
    return table->cells.count / table->columns.count;
}

static bool has_room(const struct view *view, const struct table *table)
{
    return view->top == 0 || row_count(table) < MOST_ROWS;
}

static void end_row(struct table *table, struct disagreement row,
                    const struct analysis_function *function)
{
    table_text(table, row.excess > 0 ? STYLE_HOT : STYLE_GOOD,
               row.excess > 0 ? "slower" : "faster");
    table_function(table, function);
}

static size_t finish(const struct view *view, struct table *table, disagreements *list)
{
    size_t rows = row_count(table);
    if (rows > 0)
        view_print_table(view, table);
    else
        terminal_line(&view->terminal, STYLE_FAINT,
                      "Counts and time agree, as far as the samples can tell.");
    fputc('\n', view->terminal.out);
    table_free(table);
    VECTOR_FREE(list);
    return rows + 2;
}

size_t disagreements_print(const struct view *view, const struct timing *timing)
{
    const struct analysis *analysis = timing->analysis;
    const uint32_t events[] = {timing->count_event, timing->time_event};
    disagreements list = timing_list(timing);
    struct table table = start_table(timing);
    for (size_t i = 0; i < list.count && has_room(view, &table); i++) {
        uint32_t function = list.items[i].subject;
        if (!function_filter_passes(&view->filter, &analysis->functions.items[function]))
            continue;
        for (size_t event = 0; event < 2; event++)
            table_share(&table, analysis_self(analysis, function)[events[event]],
                        analysis->totals[events[event]]);
        end_row(&table, list.items[i], &analysis->functions.items[function]);
    }
    return finish(view, &table, &list);
}

static void add_growth(struct table *table, const struct timing *timings, struct function_pair pair,
                       bool of_time)
{
    double costs[SIDE_COUNT] = {0};
    for (int side = 0; side < SIDE_COUNT; side++)
        if (pair.function[side] != PROFILE_NONE)
            costs[side] = (double)analysis_self(
                timings[side].analysis, pair.function[side])[of_time ? timings[side].time_event
                                                                     : timings[side].count_event];
    if (costs[SIDE_OLD] > 0)
        table_text(table, STYLE_PLAIN, "%+.1f%%", 100 * (costs[SIDE_NEW] / costs[SIDE_OLD] - 1));
    else
        table_text(table, STYLE_PLAIN, costs[SIDE_NEW] > 0 ? "new" : "none");
}

size_t disagreements_print_changes(const struct view *view, const struct timing timings[SIDE_COUNT],
                                   const struct pairing *pairing)
{
    disagreements list = timing_list_changes(timings, pairing);
    struct table table = start_table(&timings[SIDE_NEW]);
    for (size_t i = 0; i < list.count && has_room(view, &table); i++) {
        const struct analysis_function *function = pairing_function(pairing, list.items[i].subject);
        if (!function_filter_passes(&view->filter, function))
            continue;
        add_growth(&table, timings, pairing->pairs.items[list.items[i].subject], false);
        add_growth(&table, timings, pairing->pairs.items[list.items[i].subject], true);
        end_row(&table, list.items[i], function);
    }
    return finish(view, &table, &list);
}
