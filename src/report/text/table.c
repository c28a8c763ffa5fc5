#include "report/text/table.h"

#include "base/memory.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum {
    GAP = 2,
    WANTED_NAME_WIDTH = 60,
    LEAST_NAME_WIDTH = 16,
    WIDEST_PADDING = 72, /* without a limit, a longer name pushes the rest of its row along */
    WIDEST_TEXT = 28,
    WIDEST_MARKDOWN_NAME = 100
};

const char *table_keep(struct table *table, const char *text)
{
    return arena_copy_text(&table->arena, text, strlen(text));
}

__attribute__((format(printf, 2, 0))) static const char *
keep_formatted(struct table *table, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = arena_allocate(&table->arena, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

void table_column(struct table *table, enum column_kind kind, bool optional, const char *format,
                  ...)
{
    va_list arguments;
    va_start(arguments, format);
    VECTOR_PUSH(&table->columns,
                (struct table_column){keep_formatted(table, format, arguments), kind, optional});
    va_end(arguments);
}

struct table_cell *table_text(struct table *table, enum text_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VECTOR_PUSH(&table->cells, (struct table_cell){.text = keep_formatted(table, format, arguments),
                                                   .style = style});
    va_end(arguments);
    return &table->cells.items[table->cells.count - 1];
}

void table_blank(struct table *table)
{
    VECTOR_PUSH(&table->cells, (struct table_cell){.text = ""});
}

void table_count(struct table *table, int64_t value)
{
    const char *brief = table_keep(table, text_rounded(value, false).text);
    table_text(table, STYLE_PLAIN, "%s", text_count(value).text)->brief = brief;
}

void table_change(struct table *table, int64_t value)
{
    const char *brief = table_keep(table, text_rounded(value, true).text);
    enum text_style style = value > 0 ? STYLE_HOT : value < 0 ? STYLE_GOOD : STYLE_PLAIN;
    table_text(table, style, "%s", text_change(value).text)->brief = brief;
}

enum text_style table_heat(int64_t value, int64_t total)
{
    double share = total ? fabs((double)value / (double)total) : 0;
    return share >= 0.1 ? STYLE_HOT : share >= 0.02 ? STYLE_WARM : STYLE_PLAIN;
}

void table_share(struct table *table, int64_t value, int64_t total)
{
    table_text(table, table_heat(value, total), "%s", text_share(value, total).text);
}

void table_free(struct table *table)
{
    arena_free(&table->arena);
    VECTOR_FREE(&table->columns);
    VECTOR_FREE(&table->cells);
}

struct layout {
    size_t *widths; /* 0 for a column that is left out */
    bool brief;
};

static const char *or_nothing(const char *text)
{
    return text ? text : "";
}

static size_t affix_width(const struct table_cell *cell)
{
    return text_width(or_nothing(cell->prefix)) + text_width(or_nothing(cell->suffix));
}

static const char *cell_text(const struct table_cell *cell, bool brief)
{
    return brief && cell->brief ? cell->brief : cell->text;
}

static void measure(const struct table *table, struct layout *layout)
{
    for (size_t column = 0; column < table->columns.count; column++) {
        size_t width = 0;
        for (size_t i = column; i < table->cells.count; i += table->columns.count) {
            const struct table_cell *cell = &table->cells.items[i];
            size_t needed = text_width(cell_text(cell, layout->brief)) + affix_width(cell);
            width = needed > width ? needed : width;
        }
        if (table->columns.items[column].kind == COLUMN_TEXT && width > WIDEST_TEXT)
            width = WIDEST_TEXT;
        size_t title = text_width(table->columns.items[column].title);
        layout->widths[column] = width && title > width ? title : width;
    }
}

/* The columns that would be left for names. */
static size_t name_room(const struct table *table, const struct layout *layout, size_t width)
{
    size_t used = 0;
    for (size_t column = 0; column < table->columns.count; column++)
        if (table->columns.items[column].kind != COLUMN_NAME && layout->widths[column])
            used += layout->widths[column] + GAP;
    return width > used ? width - used : 0;
}

static void make_room(const struct table *table, struct layout *layout, size_t width, size_t wanted)
{
    if (name_room(table, layout, width) >= wanted)
        return;
    struct layout exact = *layout;
    *layout = (struct layout){memory_zeroed(table->columns.count, sizeof(size_t)), true};
    measure(table, layout);
    for (size_t i = table->columns.count; i-- > 0 && name_room(table, layout, width) < wanted;)
        if (table->columns.items[i].optional)
            layout->widths[i] = exact.widths[i] = 0;
    /* Dropping a column may have made rounding needless. */
    bool exact_fits = name_room(table, &exact, width) >= wanted;
    free(exact_fits ? layout->widths : exact.widths);
    if (exact_fits)
        *layout = exact;
}

static struct layout lay_out(const struct table *table, size_t width)
{
    struct layout layout = {.widths = memory_zeroed(table->columns.count, sizeof(size_t))};
    measure(table, &layout);
    size_t name = 0;
    while (table->columns.items[name].kind != COLUMN_NAME)
        name++;
    size_t room = WIDEST_PADDING;
    if (width) {
        size_t wanted =
            layout.widths[name] < WANTED_NAME_WIDTH ? layout.widths[name] : WANTED_NAME_WIDTH;
        if (wanted > width * 9 / 20)
            wanted = width * 9 / 20;
        make_room(table, &layout, width, wanted);
        room = name_room(table, &layout, width);
        room = room > LEAST_NAME_WIDTH ? room : LEAST_NAME_WIDTH;
    }
    if (layout.widths[name] > room)
        layout.widths[name] = room;
    return layout;
}

static void print_row(const struct table *table, const struct table_cell *cells,
                      const struct layout *layout, const struct terminal *terminal)
{
    size_t padding = 0; /* is written only when more text follows it */
    for (size_t column = 0; column < table->columns.count; column++) {
        const struct table_cell *cell = &cells[column];
        size_t width = layout->widths[column];
        if (width == 0)
            continue;
        size_t affixes = affix_width(cell);
        size_t room = width > affixes + 8 ? width - affixes : 8;
        char *text = text_shorten(cell_text(cell, layout->brief), terminal->width ? room : 0);
        size_t used = affixes + text_width(text);
        size_t spare = width > used ? width - used : 0;
        bool to_the_right = table->columns.items[column].kind == COLUMN_NUMBER;
        padding += to_the_right ? spare : 0;
        if (used > 0) {
            fprintf(terminal->out, "%*s", (int)padding, "");
            terminal_write(terminal, STYLE_FAINT, or_nothing(cell->prefix));
            terminal_write(terminal, cell->style, text);
            terminal_write(terminal, STYLE_FAINT, or_nothing(cell->suffix));
            padding = 0;
        }
        padding += GAP + (to_the_right ? 0 : spare);
        free(text);
    }
    fputc('\n', terminal->out);
}

void table_print(const struct table *table, const struct terminal *terminal)
{
    if (table->cells.count == 0)
        return;
    struct layout layout = lay_out(table, terminal->width);
    struct table_cell *titles = memory_zeroed(table->columns.count, sizeof *titles);
    for (size_t column = 0; column < table->columns.count; column++)
        titles[column] =
            (struct table_cell){.text = table->columns.items[column].title, .style = STYLE_HEADING};
    print_row(table, titles, &layout, terminal);
    for (size_t i = 0; i < table->cells.count; i += table->columns.count)
        print_row(table, table->cells.items + i, &layout, terminal);
    free(titles);
    free(layout.widths);
}

/* A pipe would end a table's cell even inside a code span, and a backquote would end the span. */
void markdown_code(FILE *out, const char *text)
{
    fputc('`', out);
    while (*text) {
        size_t length = strcspn(text, "`|\\");
        text_print(out, "%.*s", (int)length, text);
        text += length;
        if (*text) {
            fputs(*text == '|'     ? "\\|"
                  : *text == '`'   ? "\\x60"
                  : text[1] == '|' ? "\\x5c"
                                   : "\\",
                  out);
            text++;
        }
    }
    fputc('`', out);
}

static void print_markdown_cell(FILE *out, const struct table_cell *cell, enum column_kind kind)
{
    fputs("| ", out);
    if (kind == COLUMN_NUMBER || !*cell->text) {
        fputs(cell->text, out);
    } else {
        char *text = text_shorten(cell->text, WIDEST_MARKDOWN_NAME);
        markdown_code(out, text);
        free(text);
    }
    fprintf(out, "%s ", or_nothing(cell->suffix));
}

void table_print_markdown(const struct table *table, FILE *out)
{
    if (table->cells.count == 0)
        return;
    struct layout layout = lay_out(table, 0);
    const struct table_column *columns = table->columns.items;
    for (size_t column = 0; column < table->columns.count; column++) {
        const char *title = columns[column].title; /* may hold the name of an event */
        bool is_plain = !title[strspn(title, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                             "0123456789 %")];
        if (layout.widths[column])
            print_markdown_cell(out, &(struct table_cell){.text = title},
                                is_plain ? COLUMN_NUMBER : COLUMN_TEXT);
    }
    fputs("|\n", out);
    for (size_t column = 0; column < table->columns.count; column++)
        if (layout.widths[column])
            fputs(columns[column].kind == COLUMN_NUMBER ? "| ---: " : "| --- ", out);
    fputs("|\n", out);
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % table->columns.count;
        if (layout.widths[column])
            print_markdown_cell(out, &table->cells.items[i], columns[column].kind);
        if (column + 1 == table->columns.count)
            fputs("|\n", out);
    }
    free(layout.widths);
}
