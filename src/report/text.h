/* Text for a terminal. Names, paths and source lines are untrusted bytes: whatever is not printable
 * UTF-8 is shown as \xNN, so that it can never act as a control sequence. */
#ifndef FINEGRIND_REPORT_TEXT_H
#define FINEGRIND_REPORT_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum color_choice {
    COLOR_AUTO,
    COLOR_ALWAYS,
    COLOR_NEVER
};

enum text_style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_FAINT,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_GOOD
};

struct terminal {
    FILE *out;
    size_t width, height; /* 0 where there is no limit, as in a file or pipe */
    bool color;
};

/* Honours COLUMNS, LINES, NO_COLOR and TERM=dumb. */
struct terminal terminal_open(FILE *out, enum color_choice color);

/* Writes escaped text in one style. */
void terminal_write(const struct terminal *terminal, enum text_style style, const char *text);

/* The same for a whole line, with its newline. Long lines are broken between words. */
void terminal_line(const struct terminal *terminal, enum text_style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns the length of the UTF-8 character at the start of `text`, or 0 if there is none. */
size_t text_decode(const char *text, size_t length, uint32_t *character);

/* Both escape the whole text, newlines included. */
void text_write(FILE *out, const char *text);
void text_print(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes a line of source with its tabs expanded, cut at `width` columns unless that is 0. */
void text_write_source(FILE *out, const char *line, size_t length, size_t width);

/* The columns that text_write takes. */
size_t text_width(const char *text);

/* Returns a copy, to be freed, that fits `width` columns by losing its middle. A width of 0 keeps
 * everything. */
char *text_cut(const char *text, size_t width);

/* The same for a function's name. Template arguments go first, from the innermost outwards, then
 * parameters, the return type and outer scopes. */
char *text_shorten(const char *name, size_t width);

/* A number as text, returned by value so that it can stand in an argument list. */
struct numeral {
    char text[40];
};

struct numeral text_count(int64_t value);                   /* 1,234 */
struct numeral text_change(int64_t value);                  /* +1,234 */
struct numeral text_rounded(int64_t value, bool with_plus); /* 12.3M, from 100,000 on */
struct numeral text_unsigned(uint64_t value);
struct numeral text_share(int64_t value, int64_t total); /* 12.3%, or nothing if total is 0 */

/* On the paths of an analysis that `flattens_loops`. */
#define TEXT_FLATTENED_LOOPS                                                                       \
    "The functions of a wide loop of tail calls are side by side, so their paths are an estimate"

/* A sentence on a call tree's `guessed`, without its full stop and to be freed; NULL if that is too
 * little to mention. */
char *text_describe_guess(int64_t guessed, int64_t total);
bool text_guess_is_notable(int64_t guessed, int64_t total);

#endif
