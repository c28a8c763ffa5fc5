/* A comparison's list of the places on call paths that explain the difference. */
#include "analysis/function_name.h"
#include "analysis/path_diff.h"
#include "analysis/values.h"
#include "report/diff.h"

enum {
    LEADING_PLACES = 10, /* before a table of functions */
    CALLERS_WIDTH = 100
};

#define LEAST_SHOWN_SHARE 0.01 /* of the largest place */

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

/* "f < its caller < that one's caller", as far as it fits or up to main. Callers without a name
 * tell little, so they are passed over unless the path has no others. */
static char *describe_path(const struct places *places, uint32_t node, size_t width)
{
    const struct analysis_function *function = function_at(places, node);
    char *head = text_shorten(function->name, width / 2);
    char *text = memory_format("%s%s", head, function->inlined ? " (inlined)" : "");
    free(head);
    bool skips_addresses = false;
    for (uint32_t at = node; at != PROFILE_NONE; at = places->diff.tree.nodes.items[at].parent)
        skips_addresses |= !function_name_is_address(function_at(places, at)->name);
    while (strcmp(function_at(places, node)->name, "main") != 0 &&
           (node = places->diff.tree.nodes.items[node].parent) != PROFILE_NONE) {
        const char *name = function_at(places, node)->name;
        if (function_name_is_address(name) && skips_addresses)
            continue;
        struct name_span bare = function_name_bare(name);
        char *full = memory_format("%.*s", (int)bare.length, name + bare.start);
        char *caller = text_shorten(full, width / 2);
        char *longer = memory_format("%s < %s", text, caller);
        free(caller);
        free(full);
        if (text_width(longer) > width) {
            free(longer);
            break;
        }
        free(text);
        text = longer;
    }
    return text;
}

static size_t print_table(const struct places *places, size_t other_lines)
{
    const struct view *view = places->view;
    const struct diff_place *list = places->diff.places.items;
    bool leads = places->comparison->rows != DIFF_BY_PATH;
    size_t count = view_row_limit(view, places->diff.places.count, other_lines + (leads ? 9 : 3));
    if (view->top == TOP_DEFAULT) {
        count = leads && count > LEADING_PLACES ? LEADING_PLACES : count;
        while (count > 1 && (double)value_magnitude(list[count - 1].change) <
                                LEAST_SHOWN_SHARE * (double)value_magnitude(list[0].change))
            count--;
    }
    if (count == 0) {
        if (!leads)
            terminal_line(&view->terminal, STYLE_PLAIN, "No path changed.");
        return 0;
    }
    if (places->diff.tree.estimated)
        terminal_line(&view->terminal, STYLE_WARM,
                      "An estimate, from caller-callee pairs; recorded stacks make it exact.%s",
                      view->format == FORMAT_MARKDOWN ? "  " : "");

    cost_value total = call_tree_total(&places->diff.tree, PATH_CHANGE);
    cost_value rest = total;
    /* Shares of a small net change would be thousands of percent, and say nothing. */
    bool has_shares = value_magnitude(list[0].change) / 2 <= value_magnitude(total);
    size_t width = view->terminal.width > 50 && view->format == FORMAT_TEXT
                       ? view->terminal.width - 22
                       : CALLERS_WIDTH;
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, false, "%s", view_event_name(view, 0));
    table_column(&table, COLUMN_NUMBER, false, "Share");
    table_column(&table, COLUMN_NUMBER, false, "%s", "");
    table_column(&table, COLUMN_NAME, false, "Where the difference comes from");
    for (const struct diff_place *place = list; place < list + count; place++) {
        char suffix[64];
        snprintf(suffix, sizeof suffix, place->path_count > 1 ? "%s (%u paths)" : "%s",
                 place->is_rest ? " (the rest)" : "", place->path_count);
        char *path = describe_path(places, place->node,
                                   width > 2 * strlen(suffix) ? width - strlen(suffix) : width);
        comparison_change_cell(&table, place->change, is_noise(places, place));
        table_text(&table, STYLE_PLAIN, "%s",
                   text_share(place->change, has_shares ? total : 0).text);
        table_text(&table, STYLE_FAINT, "%s", is_noise(places, place) ? "noise" : "");
        const char *kept = table_keep(&table, suffix);
        table_text(&table, STYLE_PLAIN, "%s", path)->suffix = kept;
        free(path);
        rest = value_sum(rest, -place->change);
    }
    if (rest != 0) {
        table_change(&table, rest);
        table_text(&table, STYLE_PLAIN, "%s", text_share(rest, has_shares ? total : 0).text);
        table_blank(&table);
        table_text(&table, STYLE_FAINT, "elsewhere");
    }
    comparison_print_table(places->comparison, &table);
    fputs(leads ? "\n" : "", view->terminal.out);
    return count + 3;
}

static void write_records(const struct places *places, struct records *records)
{
    const struct record_field fields[] = {
        RECORD_FUNCTION_FIELDS, {.name = "change"},
        {.name = "old"},        {.name = "new"},
        {.name = "path_count"}, {.name = "rest"},
        {.name = "estimated"},  {"noise", false, !comparison_is_sampled(places->comparison)},
        {.name = "path"},       {0},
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
        records_bool(records, places->diff.tree.estimated);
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
