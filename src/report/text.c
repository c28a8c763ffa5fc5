#include "report/text.h"

#include "base/memory.h"

#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum {
    ESCAPE_WIDTH = 4,
    TAB_WIDTH = 8
};

static void read_size(const char *variable, size_t *size)
{
    const char *text = getenv(variable);
    long value = text ? strtol(text, NULL, 10) : 0;
    if (value > 0 && value <= UINT16_MAX)
        *size = (size_t)value;
}

struct terminal terminal_open(FILE *out, enum color_choice color)
{
    struct terminal terminal = {.out = out, .color = color == COLOR_ALWAYS};
    int descriptor = out == stdout ? STDOUT_FILENO : fileno(out); /* a pager's stream has none */
    if (isatty(descriptor)) {
        struct winsize size = {0};
        ioctl(descriptor, TIOCGWINSZ, &size);
        terminal.width = size.ws_col ? size.ws_col : 80;
        terminal.height = size.ws_row ? size.ws_row : 24;
        const char *no_color = getenv("NO_COLOR");
        const char *kind = getenv("TERM");
        if (color == COLOR_AUTO)
            terminal.color = !(no_color && *no_color) && !(kind && strcmp(kind, "dumb") == 0);
    }
    read_size("COLUMNS", &terminal.width);
    read_size("LINES", &terminal.height);
    return terminal;
}

void terminal_write(const struct terminal *terminal, enum text_style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_HEADING] = "1", [STYLE_FAINT] = "2", [STYLE_HOT] = "31",
        [STYLE_WARM] = "33",   [STYLE_GOOD] = "32",
    };
    bool styled = terminal->color && style != STYLE_PLAIN && *text;
    if (styled)
        fprintf(terminal->out, "\033[%sm", codes[style]);
    text_write(terminal->out, text);
    if (styled)
        fputs("\033[0m", terminal->out);
}

/* Output is UTF-8 whatever the user's locale, so that it is the same in a terminal and in CI. */
static locale_t enter_utf8_locale(void)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return uselocale(utf8);
}

size_t text_decode(const char *text, size_t length, uint32_t *character)
{
    *character = (unsigned char)*text;
    if (*character < 0x80)
        return 1;
    locale_t previous = enter_utf8_locale();
    wchar_t wide = 0;
    size_t bytes = mbrtowc(&wide, text, length, &(mbstate_t){0});
    uselocale(previous);
    if (bytes < 2 || bytes > 4 || wide > 0x10ffff)
        return 0;
    *character = (uint32_t)wide;
    return bytes;
}

struct glyph {
    size_t bytes, width;
    bool escaped;
};

static bool reorders_text(uint32_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static struct glyph next_glyph(const char *text, size_t length)
{
    if (*text >= ' ' && *text <= '~')
        return (struct glyph){1, 1, false};
    uint32_t character;
    size_t bytes = text_decode(text, length, &character);
    if (bytes > 1 && !reorders_text(character)) {
        locale_t previous = enter_utf8_locale();
        int width = wcwidth((wchar_t)character);
        uselocale(previous);
        if (width >= 0)
            return (struct glyph){bytes, (size_t)width, false};
    }
    return (struct glyph){1, ESCAPE_WIDTH, true};
}

static void write_glyph(FILE *out, const char *text, struct glyph glyph)
{
    if (glyph.escaped)
        fprintf(out, "\\x%02x", (unsigned char)*text);
    else
        for (size_t i = 0; i < glyph.bytes; i++)
            putc_unlocked(text[i], out);
}

void text_write(FILE *out, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        struct glyph glyph = next_glyph(text, (size_t)(end - text));
        write_glyph(out, text, glyph);
        text += glyph.bytes;
    }
}

void text_print(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_format_list(format, arguments);
    va_end(arguments);
    text_write(out, text);
    free(text);
}

/* Returns the last blank at which the text can break within `width` columns, or NULL. */
static char *find_break(char *text, const char *end, size_t width)
{
    char *blank = NULL;
    for (size_t column = 0; text < end;) {
        struct glyph glyph = next_glyph(text, (size_t)(end - text));
        if (*text == ' ')
            blank = text;
        column += glyph.width;
        if (column > width && blank)
            return blank;
        text += glyph.bytes;
    }
    return NULL;
}

void terminal_line(const struct terminal *terminal, enum text_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_format_list(format, arguments);
    va_end(arguments);
    size_t length = strlen(text);
    for (char *line = text; line;) {
        char *blank = terminal->width ? find_break(line, text + length, terminal->width) : NULL;
        if (blank)
            *blank = '\0';
        terminal_write(terminal, style, line);
        fputc('\n', terminal->out);
        line = blank ? blank + 1 : NULL;
    }
    free(text);
}

void text_write_source(FILE *out, const char *line, size_t length, size_t width)
{
    size_t column = 0;
    for (const char *end = line + length; line < end;) {
        struct glyph glyph = *line == '\t'
                                 ? (struct glyph){1, TAB_WIDTH - column % TAB_WIDTH, false}
                                 : next_glyph(line, (size_t)(end - line));
        column += glyph.width;
        if (width && column > width)
            return;
        if (*line == '\t')
            fprintf(out, "%*s", (int)glyph.width, "");
        else
            write_glyph(out, line, glyph);
        line += glyph.bytes;
    }
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (const char *end = text + strlen(text); text < end;) {
        struct glyph glyph = next_glyph(text, (size_t)(end - text));
        width += glyph.width;
        text += glyph.bytes;
    }
    return width;
}

/* The end of a qualified name or a path says most, so it gets two thirds of the room. */
char *text_cut(const char *text, size_t width)
{
    if (width == 0 || text_width(text) <= width)
        return memory_copy_text(text);
    size_t room = width > 2 ? width - 2 : 0;
    size_t full_width = text_width(text);
    const char *end = text + strlen(text);
    const char *head_end = text;
    const char *tail = text;
    for (size_t column = 0; tail < end && full_width - column > room - room / 3;) {
        struct glyph glyph = next_glyph(tail, (size_t)(end - tail));
        tail += glyph.bytes;
        column += glyph.width;
        if (column <= room / 3)
            head_end = tail;
    }
    return memory_format("%.*s..%s", (int)(head_end - text), text, tail);
}
