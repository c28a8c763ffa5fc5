#include "base/memory.h"
#include "formats/sink.h"
#include "formats/write.h"

#include <stdlib.h>

enum {
    DESCRIPTION_COLUMN = 18 /* where a value starts, counted from its key */
};

/* Neighbouring cost rows that one line of output sums. */
struct source_line {
    uint32_t file, function_name, line;
    uint32_t first_row, end_row;
};

/* Names are interned, so equal ones need no comparison. */
static int compare_names(const struct profile *profile, uint32_t a, uint32_t b)
{
    return a == b ? 0 : strcmp(profile_name(profile, a), profile_name(profile, b));
}

static int compare_lines(const void *left, const void *right, void *profile)
{
    const struct source_line *a = left;
    const struct source_line *b = right;
    int order = compare_names(profile, a->file, b->file);
    order = order ? order : compare_names(profile, a->function_name, b->function_name);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static void write_name(struct sink *sink, const struct profile *profile, const char *key,
                       uint32_t name)
{
    sink_text(sink, key);
    sink_line_text(sink, profile_name(profile, name));
    sink_char(sink, '\n');
}

static void write_values(struct sink *sink, const struct profile *profile, const cost_value *values)
{
    for (size_t event = 0; event < profile->events.count; event++) {
        if (!profile->events.items[event].formula) {
            sink_char(sink, ' ');
            sink_signed(sink, values[event]);
        }
    }
    sink_char(sink, '\n');
}

static void write_header(struct sink *sink, const struct profile *profile)
{
    for (size_t i = 0; i < profile->descriptions.count; i++) {
        const struct profile_note *note = &profile->descriptions.items[i];
        const char *key = profile_name(profile, note->key);
        if (note->part || !note->value || !*profile_name(profile, note->value))
            continue;
        sink_text(sink, "desc: ");
        sink_line_text(sink, key);
        sink_char(sink, ':');
        for (size_t column = strlen(key) + 2; column < DESCRIPTION_COLUMN; column++)
            sink_char(sink, ' ');
        write_name(sink, profile, " ", note->value);
    }
    write_name(sink, profile,
               "cmd: ", profile->parts.count ? profile->parts.items[0].command : PROFILE_UNKNOWN);
    sink_text(sink, "events:");
    for (size_t event = 0; event < profile->events.count; event++) {
        if (!profile->events.items[event].formula) {
            sink_char(sink, ' ');
            sink_line_text(sink, profile_name(profile, profile->events.items[event].name));
        }
    }
    sink_char(sink, '\n');
}

static bool is_same_line(const struct source_line *a, const struct source_line *b)
{
    return a->file == b->file && a->function_name == b->function_name && a->line == b->line;
}

/* Returns how many there are. */
static size_t list_lines(const struct profile *profile, struct source_line *lines)
{
    size_t count = 0;
    for (uint32_t row = 0; row < profile->costs.count; row++) {
        const struct profile_cost *cost = &profile->costs.items[row];
        lines[count] =
            (struct source_line){cost->place.file, profile->functions.items[cost->function].name,
                                 cost->place.line, row, row};
        count += !count || !is_same_line(&lines[count - 1], &lines[count]);
        lines[count - 1].end_row++;
    }
    qsort_r(lines, count, sizeof *lines, compare_lines, (void *)profile);
    return count;
}

void cachegrind_write(const struct profile *profile, FILE *stream)
{
    size_t events = profile->events.count;
    struct source_line *lines = memory_zeroed(profile->costs.count, sizeof *lines);
    size_t count = list_lines(profile, lines);

    struct sink *sink = sink_open(stream);
    cost_value *sums = memory_zeroed(events, sizeof *sums);
    cost_value *totals = memory_zeroed(events, sizeof *totals);
    write_header(sink, profile);
    for (size_t i = 0; i < count; i++) {
        const struct source_line *line = &lines[i];
        bool new_file = i == 0 || line->file != line[-1].file;
        if (new_file)
            write_name(sink, profile, "fl=", line->file);
        if (new_file || line->function_name != line[-1].function_name)
            write_name(sink, profile, "fn=", line->function_name);
        for (uint32_t row = line->first_row; row < line->end_row; row++) {
            for (size_t event = 0; event < events; event++) {
                sums[event] += profile_cost_values(profile, row)[event];
                totals[event] += profile_cost_values(profile, row)[event];
            }
        }
        if (i + 1 == count || !is_same_line(line, line + 1)) {
            sink_decimal(sink, line->line);
            write_values(sink, profile, sums);
            memset(sums, 0, events * sizeof *sums);
        }
    }
    sink_text(sink, "summary:");
    write_values(sink, profile, totals);
    sink_close(sink);
    free(totals);
    free(sums);
    free(lines);
}
