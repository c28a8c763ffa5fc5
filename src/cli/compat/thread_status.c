#include "cli/compat/thread_status.h"

#include "base/vector.h"
#include "protocol/layout.h"
#include "report/text.h"

#include <string.h>

/* A thread's totals, or one of its open calls. */
struct row {
    const char *function; /* NULL for a thread */
    uint64_t number;      /* of the thread, or of the calls */
    int64_t values[EVENT_LIMIT];
};

struct status {
    const char *events[EVENT_LIMIT];
    int widths[EVENT_LIMIT]; /* 0 hides the column */
    int event_count;
    VECTOR(struct row) rows;
    VECTOR(const char *) remarks;
};

static void read_row(struct status *status, char *text, bool is_call)
{
    struct row row = {.number = strtoull(text, &text, 10)};
    for (int i = 0; i < status->event_count; i++)
        row.values[i] = strtoll(text, &text, 10);
    row.function = is_call ? text + (*text == ' ') : NULL;
    VECTOR_PUSH(&status->rows, row);
}

static void read_line(struct status *status, char *line)
{
    if (strncmp(line, "thread: ", 8) == 0) {
        read_row(status, line + 8, false);
    } else if (strncmp(line, "call: ", 6) == 0) {
        read_row(status, line + 6, true);
    } else if (strncmp(line, "events: ", 8) == 0) {
        for (line += 8; line && status->event_count < EVENT_LIMIT;)
            status->events[status->event_count++] = strsep(&line, " ");
    } else {
        VECTOR_PUSH(&status->remarks, line);
    }
}

static bool is_listed(const char *list, const char *name)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (strlen(name) == length && memcmp(list, name, length) == 0)
            return true;
    }
    return false;
}

static void choose_columns(struct status *status, const char *wanted)
{
    for (int i = 0; i < status->event_count; i++) {
        if (wanted && !is_listed(wanted, status->events[i]))
            continue;
        size_t width = strlen(status->events[i]);
        for (size_t row = 0; row < status->rows.count; row++) {
            size_t needed = strlen(text_count(status->rows.items[row].values[i]).text);
            width = needed > width ? needed : width;
        }
        status->widths[i] = (int)width;
    }
}

/* With no row, the headings. */
static void print_columns(FILE *out, const struct status *status, const struct row *row)
{
    for (int i = 0; i < status->event_count; i++) {
        struct numeral value = text_count(row ? row->values[i] : 0);
        if (status->widths[i])
            text_print(out, "%*s ", status->widths[i],
                       !row             ? status->events[i]
                       : row->values[i] ? value.text
                                        : ".");
    }
}

static void print_statistics(FILE *out, const struct status *status)
{
    const struct row *rows = status->rows.items;
    size_t threads = 0;
    for (size_t i = 0; i < status->rows.count; i++)
        threads += !rows[i].function;
    fprintf(out, "  Number of running threads: %zu, thread IDs:", threads);
    for (size_t i = 0; i < status->rows.count; i++)
        if (!rows[i].function)
            fprintf(out, " %u", (unsigned)rows[i].number);
    fputs("\n  Events collected:", out);
    for (int i = 0; i < status->event_count; i++)
        text_print(out, " %s", status->events[i]);
    for (size_t i = 0; i < status->remarks.count; i++) {
        fputs("\n  ", out);
        text_write(out, status->remarks.items[i]);
    }
    fputc('\n', out);
}

static void print_totals(FILE *out, const struct status *status)
{
    fputs("\n  Totals: ", out);
    print_columns(out, status, NULL);
    for (size_t i = 0; i < status->rows.count; i++)
        if (!status->rows.items[i].function) {
            fprintf(out, "\n   Th%2u   ", (unsigned)status->rows.items[i].number);
            print_columns(out, status, &status->rows.items[i]);
        }
    fputc('\n', out);
}

static void print_backtraces(FILE *out, const struct status *status)
{
    for (size_t i = 0, depth = 0; i < status->rows.count; i++) {
        const struct row *row = &status->rows.items[i];
        if (row->function) {
            fprintf(out, "   [%2zu]  ", depth++);
            print_columns(out, status, row);
            text_write(out, row->function);
            if (row->number)
                fprintf(out, " (%llu x)", (unsigned long long)row->number);
        } else {
            fputs("\n  Frame: ", out);
            print_columns(out, status, NULL);
            fprintf(out, "Backtrace for Thread %u", (unsigned)row->number);
            depth = 0;
        }
        fputc('\n', out);
    }
}

void thread_status_print(FILE *out, char *reply, const struct thread_view *view)
{
    struct status status = {0};
    while (reply)
        read_line(&status, strsep(&reply, "\n"));
    if (view->statistics)
        print_statistics(out, &status);
    if (view->counters) {
        choose_columns(&status, view->events);
        print_totals(out, &status);
    }
    if (view->backtrace)
        print_backtraces(out, &status);
    fputc('\n', out);
    VECTOR_FREE(&status.rows);
    VECTOR_FREE(&status.remarks);
}
