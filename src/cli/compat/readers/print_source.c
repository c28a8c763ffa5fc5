/* One annotated source file, in either layout. */
#include "analysis/values.h"
#include "cli/compat/readers/print.h"
#include "report/text.h"

#include <inttypes.h>

static void print_marker(uint64_t line)
{
    printf("-- line %" PRIu64 " ----------------------------------------\n", line);
}

static void print_text(const struct source_file *source, uint64_t line)
{
    size_t length = 0;
    const char *text = source_line(source, (uint32_t)line, &length);
    for (const char *end = text + length; text < end;) {
        const char *tab = memchr(text, '\t', (size_t)(end - text));
        text_write_source(stdout, text, (size_t)((tab ? tab : end) - text), 0);
        fputs(tab ? "\t" : "", stdout);
        text = tab ? tab + 1 : end;
    }
    putchar('\n');
}

static void print_calls(const struct columns *columns, const struct script_costs_line *line)
{
    const struct script_costs *costs = columns->layout->costs;
    size_t count;
    for (const struct script_costs_call *call = script_costs_calls_at(costs, line, &count);
         count-- > 0; call++) {
        struct script_costs_entry callee = costs->entries.items[call->callee];
        columns_print(columns, call->values, NULL);
        print_line("=> %s:%s (%sx)", script_costs_name(costs, callee.file),
                   script_costs_name(costs, callee.function), text_unsigned(call->count).text);
    }
}

/* Prints the lines from `line` on that are close enough to share their context, and returns the
 * first that is not. */
static const struct script_costs_line *print_stretch(const struct columns *columns,
                                                     const struct source_file *source,
                                                     const struct script_costs_line *line,
                                                     const struct script_costs_line *end)
{
    uint64_t line_count = source->line_starts.count;
    uint64_t context = columns->layout->settings->context;
    context = context < UINT32_MAX ? context : UINT32_MAX;
    const struct script_costs_line *last = line;
    while (last + 1 < end && last[1].line - last->line <= 2 * context)
        last++;
    uint64_t first = line->line > context ? line->line - context : 1;
    if (first > 1)
        print_marker(first);
    for (uint64_t number = first; number <= last->line + context && number <= line_count;
         number++) {
        bool has_cost = line <= last && line->line == number;
        columns_print(columns, has_cost ? line->values : NULL, NULL);
        print_text(source, number);
        if (has_cost)
            print_calls(columns, line++);
    }
    if (last->line + context <= line_count)
        print_marker(last->line + context);
    return line;
}

void layout_print_source(const struct layout *layout, uint32_t file,
                         const struct source_file *source, cost_value *numbered,
                         cost_value *unnumbered)
{
    const struct script_costs *costs = layout->costs;
    if (source->stale)
        print_warning("'%s' is newer than '%s', so its lines may not match.", source->path,
                      costs->first_path);
    else if (source->doubt)
        print_warning("'%s' %s.", source->path, source->doubt);
    size_t count;
    const struct script_costs_line *line = script_costs_lines_of(costs, file, &count);
    const struct script_costs_line *end = line + count;
    struct columns columns = columns_open(layout);
    for (size_t i = 0; i < count; i++) {
        columns_measure(&columns, line[i].values, NULL);
        values_add(line[i].line ? numbered : unnumbered, line[i].values, costs->event_count);
    }
    columns_print_titles(&columns);
    puts("\n");

    const cost_value *line_zero = count > 0 && line->line == 0 ? line++->values : NULL;
    if (line_zero && layout->modern) {
        columns_print(&columns, line_zero, NULL);
        puts("<unknown (line 0)>\n");
    }
    while (line < end && line->line <= source->line_starts.count)
        line = print_stretch(&columns, source, line, end);
    fputs(layout->modern || line == end ? "\n" : "", stdout);
    if (line < end) {
        for (; line < end; line++) {
            columns_print(&columns, line->values, NULL);
            printf("<bogus line %" PRIu32 ">\n", line->line);
        }
        putchar('\n');
        print_warning("Information recorded about lines past the end of '%s'.",
                      script_costs_name(costs, file));
    }
    if (line_zero && !layout->modern) {
        columns_print(&columns, line_zero, NULL);
        print_line("<counts for unidentified lines in %s>", script_costs_name(costs, file));
        putchar('\n');
    }
    columns_close(&columns);
}
