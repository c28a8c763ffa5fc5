#include "cli/compat/readers/print.h"

#include "analysis/values.h"
#include "cli/commands.h"
#include "protocol/options.h"
#include "report/text.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>

enum {
    CLASSIC_SHARE_WIDTH = sizeof " (12.34%)" - 1
};

#define FIELD(name) offsetof(struct script_settings, name)

const struct command_option script_options[] = {
    {"show", 0, "A,B,C", OPTION_TEXT, FIELD(show), "the events to show (default all)", NULL},
    {"sort", 0, "A,B,C", OPTION_TEXT, FIELD(sort),
     "the events to sort by; A:N gives one a threshold of its own", NULL},
    {"threshold", 0, "PERCENT", OPTION_PERCENT, FIELD(threshold), "which functions to list", NULL},
    {"show-percs", 0, "yes|no", OPTION_YES_NO, FIELD(show_percentages),
     "show a percentage beside each count (default yes)", NULL},
    {"auto", 0, "yes|no", OPTION_YES_NO, FIELD(annotate),
     "annotate the sources of the listed functions (default yes)", NULL},
    {"context", 0, "N", OPTION_COUNT, FIELD(context),
     "lines to show around those that have cost (default 8)", NULL},
    {"include", 'I', "DIR", OPTION_LIST, FIELD(include_folders),
     "look for sources anywhere below DIR; may be repeated", NULL},
    {0},
};

static bool print_version(void *field, const char *value, struct error *error)
{
    (void)field, (void)value, (void)error;
    printf("%s-" VALGRIND_VERSION " (finegrind " FINEGRIND_VERSION ")\n",
           program_invocation_short_name);
    exit(STATUS_OK);
}

const struct command_option version_options[] = {
    {"version", 'v', NULL, OPTION_CUSTOM, 0, "print the version", print_version},
    {0},
};

static bool choose_event(const struct script_costs *costs, char *text, bool may_have_threshold,
                         struct chosen_event *chosen)
{
    char *colon = may_have_threshold ? strchr(text, ':') : NULL;
    chosen->threshold = THRESHOLD_UNSET;
    if (colon) {
        char *end;
        *colon = '\0';
        chosen->threshold = strtod(colon + 1, &end);
        if (end == colon + 1 || (*end && strcmp(end, "%") != 0) ||
            !(chosen->threshold >= 0 && chosen->threshold <= 100)) {
            command_note("the threshold of %s must be from 0 to 100", text);
            return false;
        }
    }
    chosen->event = profile_find_event(&costs->names, text);
    if (chosen->event == PROFILE_NONE)
        command_note("%s has no event '%s'; run without --show and --sort to see its events",
                     costs->first_path, text);
    return chosen->event != PROFILE_NONE;
}

static bool choose_events(struct layout *layout, const char *text, bool for_order)
{
    __typeof__(layout->shown) *events = for_order ? &layout->order : &layout->shown;
    if (!text) {
        for (uint32_t event = 0; event < layout->costs->event_count; event++)
            VECTOR_PUSH(events, (struct chosen_event){event, THRESHOLD_UNSET});
        return true;
    }
    char *list = memory_copy_text(text);
    bool valid = true;
    for (char *rest = list, *word; valid && (word = strsep(&rest, ","));) {
        struct chosen_event chosen = {0};
        valid = choose_event(layout->costs, word, for_order, &chosen);
        VECTOR_PUSH(events, chosen);
    }
    free(list);
    return valid;
}

bool layout_open(struct layout *layout, struct script_costs *costs,
                 const struct script_settings *settings, bool modern)
{
    script_costs_finish(costs);
    *layout = (struct layout){
        .costs = costs,
        .settings = settings,
        .modern = modern,
        .finder = {.folders = settings->include_folders.items,
                   .folder_count = settings->include_folders.count,
                   .profile = &costs->names,
                   .profile_time = costs->oldest},
    };
    return choose_events(layout, settings->show, false) &&
           choose_events(layout, settings->sort, true);
}

void layout_free(struct layout *layout)
{
    VECTOR_FREE(&layout->shown);
    VECTOR_FREE(&layout->order);
    source_finder_free(&layout->finder);
}

void print_rule(void)
{
    puts("--------------------------------------------------------------------------------");
}

__attribute__((format(printf, 1, 0))) static void print_escaped_line(const char *format,
                                                                     va_list arguments)
{
    char *text = memory_format_list(format, arguments);
    text_write(stdout, text);
    putchar('\n');
    free(text);
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_escaped_line(format, arguments);
    va_end(arguments);
}

void print_warning(const char *format, ...)
{
    static const char bar[] =
        "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@";
    printf("%s\n@@", bar);
    for (size_t column = 2; column < sizeof bar - 1; column += strlen(" WARNING @@"))
        fputs(" WARNING @@", stdout);
    printf("\n%s\n@@ ", bar);
    va_list arguments;
    va_start(arguments, format);
    print_escaped_line(format, arguments);
    va_end(arguments);
    printf("%s\n\n", bar);
}

void layout_print_events(const struct layout *layout)
{
    const struct script_costs *costs = layout->costs;
    fputs("Events recorded: ", stdout);
    for (size_t i = 0; i < costs->event_count; i++)
        text_print(stdout, " %s", script_costs_event(costs, i));
    fputs("\nEvents shown:    ", stdout);
    for (size_t i = 0; i < layout->shown.count; i++)
        text_print(stdout, " %s", script_costs_event(costs, layout->shown.items[i].event));
    fputs("\nEvent sort order:", stdout);
    for (size_t i = 0; i < layout->order.count; i++)
        text_print(stdout, " %s", script_costs_event(costs, layout->order.items[i].event));
    putchar('\n');
}

int layout_compare(const struct layout *layout, const cost_value *a, const cost_value *b)
{
    for (size_t i = 0; i < layout->order.count; i++) {
        uint32_t event = layout->order.items[i].event;
        int order = COMPARE(b ? value_magnitude(b[event]) : -1, a ? value_magnitude(a[event]) : -1);
        if (order)
            return order;
    }
    return 0;
}

struct cell {
    struct numeral count, share, cumulative;
};

/* Callgrind leaves out the zeros at the end of a row, and its script shows those as dots. */
static bool is_absent(const struct script_costs *costs, const cost_value *values, uint32_t event)
{
    if (!values)
        return true;
    bool absent = costs->names.has_call_graph && event > 0;
    for (size_t later = event; absent && later < costs->event_count; later++)
        absent = values[later] == 0;
    return absent;
}

static void format_modern_share(struct numeral *text, const char *before, cost_value value,
                                cost_value total, char after)
{
    if (total == 0)
        snprintf(text->text, sizeof text->text, "%sn/a%c", before, after);
    else
        snprintf(text->text, sizeof text->text, "%s%.1f%%%c", before,
                 (double)value * 100 / (double)total, after);
}

static struct cell format_cell(const struct layout *layout, size_t column, const cost_value *values,
                               const cost_value *cumulative)
{
    uint32_t event = layout->shown.items[column].event;
    if (is_absent(layout->costs, values, event))
        return (struct cell){.count = {"."}};
    struct cell cell = {.count = text_count(values[event])};
    cost_value total = layout->costs->totals[event];
    if (!layout->settings->show_percentages || (values[event] == 0 && !cumulative))
        return cell;
    if (layout->modern) {
        format_modern_share(&cell.share, " (", values[event], total, cumulative ? ',' : ')');
        if (cumulative)
            format_modern_share(&cell.cumulative, " ", cumulative[event], total, ')');
    } else if (total != 0) {
        cost_value ceiling = layout->costs->ceilings[event];
        double share =
            (double)(values[event] < ceiling ? values[event] : ceiling) * 100 / (double)total;
        snprintf(cell.share.text, sizeof cell.share.text, " (%5.*f%%)",
                 fabs(share) < 99.995 ? 2 : 1, share);
    }
    return cell;
}

struct columns columns_open(const struct layout *layout)
{
    struct columns columns = {layout, memory_zeroed(layout->shown.count, sizeof *columns.widths)};
    for (size_t i = 0; i < layout->shown.count; i++)
        columns.widths[i].count = 1;
    return columns;
}

void columns_close(struct columns *columns)
{
    free(columns->widths);
}

static void widen(int *width, const char *text)
{
    *width = (int)strlen(text) > *width ? (int)strlen(text) : *width;
}

void columns_measure(struct columns *columns, const cost_value *values,
                     const cost_value *cumulative)
{
    const struct layout *layout = columns->layout;
    for (size_t i = 0; i < layout->shown.count; i++) {
        struct cell cell = format_cell(layout, i, values, cumulative);
        widen(&columns->widths[i].count, cell.count.text);
        widen(&columns->widths[i].cumulative, cell.cumulative.text);
        if (layout->modern)
            widen(&columns->widths[i].share, cell.share.text);
        else if (layout->settings->show_percentages)
            columns->widths[i].share = CLASSIC_SHARE_WIDTH;
    }
}

static const char *title_of(const struct columns *columns, size_t column)
{
    return script_costs_event(columns->layout->costs, columns->layout->shown.items[column].event);
}

/* By how much the column is wider than its title; negative if the title is wider. */
static int title_padding(const struct columns *columns, size_t column)
{
    struct column_widths widths = columns->widths[column];
    return widths.count + widths.share + widths.cumulative -
           (int)text_width(title_of(columns, column));
}

void columns_print_titles(const struct columns *columns)
{
    for (size_t i = 0; i < columns->layout->shown.count; i++) {
        text_write(stdout, title_of(columns, i));
        for (int padding = title_padding(columns, i); padding > 0; padding--)
            putchar(columns->layout->modern ? '_' : ' ');
        putchar(' ');
    }
}

void columns_print(const struct columns *columns, const cost_value *values,
                   const cost_value *cumulative)
{
    for (size_t i = 0; i < columns->layout->shown.count; i++) {
        struct cell cell = format_cell(columns->layout, i, values, cumulative);
        struct column_widths widths = columns->widths[i];
        int padding = title_padding(columns, i);
        printf("%*s%*s%*s ", widths.count - (padding < 0 ? padding : 0), cell.count.text,
               widths.share, cell.share.text, widths.cumulative, cell.cumulative.text);
    }
    putchar(' ');
}
