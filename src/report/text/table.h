/* Tables for people: aligned text that fits the terminal, or Markdown.
 *
 * Where the room is short, a table first rounds its counts (12.3M), then drops optional columns
 * from the right, then shortens the names. */
#ifndef FINEGRIND_REPORT_TEXT_TABLE_H
#define FINEGRIND_REPORT_TEXT_TABLE_H

#include "base/arena.h"
#include "base/vector.h"
#include "report/text.h"

enum column_kind {
    COLUMN_NUMBER, /* aligned to the right */
    COLUMN_TEXT,
    COLUMN_NAME /* takes the room that is left; one in each table */
};

struct table_column {
    const char *title;
    enum column_kind kind;
    bool optional;
};

struct table_cell {
    const char *text;
    const char *brief;           /* a rounded count, or NULL */
    const char *prefix, *suffix; /* of a name, never shortened; may be NULL */
    enum text_style style;
};

/* Zero it, add the columns, then the cells, row by row. */
struct table {
    struct arena arena;
    VECTOR(struct table_column) columns;
    VECTOR(struct table_cell) cells;
};

void table_column(struct table *table, enum column_kind kind, bool optional, const char *format,
                  ...) __attribute__((format(printf, 4, 5)));

/* Each adds a cell and copies its text. The result is valid until the next cell. */
struct table_cell *table_text(struct table *table, enum text_style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void table_blank(struct table *table);
void table_count(struct table *table, int64_t value);
void table_change(struct table *table, int64_t value);
void table_share(struct table *table, int64_t value, int64_t total);

/* Returns a copy that lives as long as the table, for a prefix or suffix. */
const char *table_keep(struct table *table, const char *text);

/* Columns in which every cell is blank are left out. */
void table_print(const struct table *table, const struct terminal *terminal);
void table_print_markdown(const struct table *table, FILE *out);
void table_free(struct table *table);

/* Writes untrusted text as a code span, which Markdown shows as it is. */
void markdown_code(FILE *out, const char *text);

/* The colour for a share of the total. */
enum text_style table_heat(int64_t value, int64_t total);

#endif
