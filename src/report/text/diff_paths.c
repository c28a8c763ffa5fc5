/* A comparison's list of the places on call paths that explain the difference. */
#include "analysis/values.h"
#include "report/text/diff.h"
#include "report/text/diff_callers.h"

enum {
    LEADING_PLACES = 10,      /* before a table of functions */
    FRAME_LINES = 3,          /* the heading, "elsewhere" and a blank line */
    LEAST_FUNCTION_LINES = 7, /* five rows, their heading, and how many more there are */
    CALLERS_WIDTH = 100
};

struct places {
    const struct comparison *comparison;
    const struct view *view;
    struct path_diff diff;
};

static const struct analysis_function *function_at(const struct places *places, uint32_t node)
{
    return pairing_function(&places->comparison->pairing,
                            places->diff.tree.nodes.items[node].function);
}

static bool is_noise(const struct places *places, const struct diff_place *place)
{
    return comparison_is_noise(places->comparison, 0, place->cost, place->change);
}

static bool has_flattened_path(const struct places *places, uint32_t node)
{
    const struct pairing *pairing = &places->comparison->pairing;
    const struct call_tree_node *nodes = places->diff.tree.nodes.items;
    for (; node != PROFILE_NONE; node = nodes[node].parent)
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            uint32_t function = pairing->pairs.items[nodes[node].function].function[side];
            if (function != PROFILE_NONE &&
                pairing->analysis[side]->functions.items[function].is_flattened)
                return true;
        }
    return false;
}

/* Returns the lines used. */
static size_t mention_guess(const struct places *places, size_t shown)
{
    const struct path_diff *diff = &places->diff;
    const char *line_end = places->view->format == FORMAT_MARKDOWN ? "  " : "";
    bool hides = false, flattens = false;
    for (size_t i = 0; i < shown; i++) {
        hides |= diff->hides_inlined[diff->tree.nodes.items[diff->places.items[i].node].function];
        flattens |= has_flattened_path(places, diff->places.items[i].node);
    }
    if (hides)
        terminal_line(
            &places->view->terminal, STYLE_FAINT,
            "Some rows include inlined code; `record --exact-inlines=yes` tells it apart.%s",
            line_end);
    if (flattens)
        terminal_line(&places->view->terminal, STYLE_FAINT, TEXT_FLATTENED_LOOPS ".%s", line_end);
    return hides + flattens;
}

static size_t print_table(const struct places *places, size_t other_lines)
{
    const struct view *view = places->view;
    const struct diff_place *list = places->diff.places.items;
    bool leads = places->comparison->rows != DIFF_BY_PATH;
    size_t count = leads
                       ? comparison_row_limit(places->comparison, places->diff.places.count,
                                              other_lines + FRAME_LINES + LEAST_FUNCTION_LINES)
                       : view_row_limit(view, places->diff.places.count, other_lines + FRAME_LINES);
    if (view->top == TOP_DEFAULT)
        count = path_diff_notable(&places->diff,
                                  leads && count > LEADING_PLACES ? LEADING_PLACES : count);
    if (count == 0) {
        if (!leads)
            terminal_line(&view->terminal, STYLE_PLAIN, "No path changed.");
        return 0;
    }
    if (places->diff.tree.estimated)
        terminal_line(&view->terminal, STYLE_WARM,
                      "An estimate, from caller-callee pairs; recorded stacks make it exact.%s",
                      view->format == FORMAT_MARKDOWN ? "  " : "");

    size_t guess_lines = mention_guess(places, count);
    cost_value rest = call_tree_total(&places->diff.tree, PATH_CHANGE);
    cost_value whole = path_diff_whole(&places->diff);
    size_t width = view->terminal.width > 50 && view->format == FORMAT_TEXT
                       ? view->terminal.width - 22
                       : CALLERS_WIDTH;
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, false, "%s", view_event_name(view, 0));
    table_column(&table, COLUMN_NUMBER, false, "Share");
    table_column(&table, COLUMN_NUMBER, false, "%s", "");
    table_column(&table, COLUMN_NAME, false, "Where the difference comes from");
    for (const struct diff_place *place = list; place < list + count; place++) {
        struct diff_extent extent = diff_describe_extent(place);
        char *path = diff_describe_place(&places->diff, &places->comparison->pairing, place, count,
                                         diff_room_for_place(&extent, width));
        comparison_change_cell(&table, place->change, is_noise(places, place));
        table_text(&table, STYLE_PLAIN, "%s", text_share(place->change, whole).text);
        table_text(&table, STYLE_FAINT, "%s", is_noise(places, place) ? "noise" : "");
        table_text(&table, STYLE_PLAIN, "%s", path)->suffix = table_keep(&table, extent.text);
        free(path);
        rest = value_sum(rest, -place->change);
    }
    if (rest != 0) {
        table_change(&table, rest);
        table_text(&table, STYLE_PLAIN, "%s", text_share(rest, whole).text);
        table_blank(&table);
        table_text(&table, STYLE_FAINT, "elsewhere");
    }
    comparison_print_table(places->comparison, &table);
    fputs(leads ? "\n" : "", view->terminal.out);
    return guess_lines + count + FRAME_LINES;
}

static void write_records(const struct places *places, struct records *records)
{
    const struct record_field fields[] = {
        RECORD_FUNCTION_FIELDS,
        {.name = "change"},
        {.name = "old"},
        {.name = "new"},
        {.name = "path_count"},
        {.name = "rest"},
        {.name = "estimated"},
        {"noise", false, !comparison_is_sampled(places->comparison)},
        {.name = "path"},
        {"old_calls", false, !places->diff.has_calls},
        {"new_calls", false, !places->diff.has_calls},
        {"by_calls", false, !places->diff.has_calls},
        {0},
    };
    records_begin_list(records, "paths", fields);
    for (size_t i = 0; i < view_row_limit(places->view, places->diff.places.count, 0); i++) {
        const struct diff_place *place = &places->diff.places.items[i];
        records_function(records, function_at(places, place->node));
        records_integer(records, place->change);
        records_integer(records, place->cost[SIDE_OLD]);
        records_integer(records, place->cost[SIDE_NEW]);
        records_count(records, place->path_count);
        records_bool(records, place->is_rest);
        records_bool(records,
                     places->diff.tree.estimated || has_flattened_path(places, place->node));
        records_bool(records, is_noise(places, place));

        size_t depth = 0;
        const struct call_tree_node *nodes = places->diff.tree.nodes.items;
        for (uint32_t node = place->node; node != PROFILE_NONE; node = nodes[node].parent)
            depth++;
        const char **names = memory_zeroed(depth, sizeof *names);
        size_t at = depth;
        for (uint32_t node = place->node; node != PROFILE_NONE; node = nodes[node].parent)
            names[--at] = function_at(places, node)->name;
        records_texts(records, names, depth);
        free(names);
        records_count(records, place->calls[SIDE_OLD]);
        records_count(records, place->calls[SIDE_NEW]);
        records_bool(records, diff_place_is_by_calls(place));
    }
    records_end_list(records);
}

size_t diff_write_paths(const struct comparison *comparison, struct records *records,
                        size_t other_lines)
{
    struct places places = {.comparison = comparison, .view = comparison->views[SIDE_NEW]};
    path_diff_build(&places.diff, &comparison->pairing,
                    (const uint32_t[]){comparison->views[SIDE_OLD]->events[0],
                                       comparison->views[SIDE_NEW]->events[0]});
    size_t kept = 0;
    for (size_t i = 0; i < places.diff.places.count; i++)
        if (function_filter_passes(&places.view->filter,
                                   function_at(&places, places.diff.places.items[i].node)))
            places.diff.places.items[kept++] = places.diff.places.items[i];
    places.diff.places.count = kept;

    size_t lines = 0;
    if (records)
        write_records(&places, records);
    else
        lines = print_table(&places, other_lines);
    path_diff_free(&places.diff);
    return lines;
}
