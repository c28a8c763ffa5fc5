#include "report/text.h"

#include "analysis/function_name.h"
#include "base/memory.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum {
    ESCAPE_WIDTH = 4,
    TAB_WIDTH = 8,
    DEEPEST_TEMPLATE_SHOWN = 3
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
    if (isatty(fileno(out))) {
        struct winsize size = {0};
        ioctl(fileno(out), TIOCGWINSZ, &size);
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

/* Tells a bracket that encloses arguments from one in "operator<<", "->", Rust's "<T as U>::f" or
 * "(anonymous namespace)". */
static bool opens_arguments(const char *name, const char *bracket)
{
    const char *start = bracket;
    while (start > name && start[-1] == '<')
        start--;
    if (start - name >= 8 && memcmp(start - 8, "operator", 8) == 0)
        return false;
    return bracket > name && bracket[-1] != ':' && bracket[-1] != ' ';
}

/* Empties, in place, the brackets that are nested `depth` deep. */
static void empty_brackets(char *name, char open, char close, size_t depth)
{
    char *original = memory_copy_text(name);
    char *out = name;
    size_t level = 0;
    for (const char *in = original; *in; in++) {
        if (*in == close && level > 0 && !(close == '>' && in[-1] == '-'))
            level--;
        if (level < depth)
            *out++ = *in;
        if (*in == open && (level > 0 || opens_arguments(original, in)))
            level++;
    }
    *out = '\0';
    if (level > 0) /* the brackets did not pair up, so they were not what they seemed */
        memcpy(name, original, strlen(original) + 1);
    free(original);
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

static bool needs_its_scope(const char *name)
{
    return *name == '{' || strncmp(name, "operator", 8) == 0;
}

/* Drops, in place, the return type and what follows the name, then empty brackets, and then scopes
 * from the left until it fits. */
static void strip_to_name(char *text, size_t width)
{
    struct name_span bare = function_name_bare(text);
    memmove(text, text + bare.start, bare.length);
    text[bare.length] = '\0';
    if (text_width(text) <= width)
        return;
    char *out = text;
    for (const char *in = text; *in;) {
        if (in[0] == '<' && in[1] == '>')
            in += 2;
        else
            *out++ = *in++;
    }
    *out = '\0';
    size_t excess = text_width(text) > width ? text_width(text) - width : 0;
    const char *kept = text;
    for (const char *scope_end; (size_t)(kept - text) < excess + (excess ? 2 : 0) &&
                                (scope_end = strstr(kept, "::")) &&
                                !needs_its_scope(scope_end + 2);)
        kept = scope_end + 2;
    if (kept > text) {
        memmove(text + 2, kept, strlen(kept) + 1);
        text[0] = text[1] = '.';
    }
}

char *text_shorten(const char *name, size_t width)
{
    char *text = memory_copy_text(name);
    if (width == 0)
        return text;
    for (size_t depth = DEEPEST_TEMPLATE_SHOWN; depth > 0 && text_width(text) > width; depth--)
        empty_brackets(text, '<', '>', depth);
    if (text_width(text) > width)
        empty_brackets(text, '(', ')', 1);
    bool is_one_function = (strstr(text, "::") || strstr(text, "()")) && !strstr(text, " < ");
    if (text_width(text) > width && is_one_function)
        strip_to_name(text, width);
    char *cut = text_cut(text, width);
    free(text);
    return cut;
}

static struct numeral group_digits(const char *sign, uint64_t magnitude)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, magnitude);
    struct numeral numeral = {{0}};
    char *out = stpcpy(numeral.text, sign);
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return numeral;
}

struct numeral text_unsigned(uint64_t value)
{
    return group_digits("", value);
}

struct numeral text_count(int64_t value)
{
    return value < 0 ? group_digits("-", -(uint64_t)value) : group_digits("", (uint64_t)value);
}

struct numeral text_change(int64_t value)
{
    return value > 0 ? group_digits("+", (uint64_t)value) : text_count(value);
}

struct numeral text_rounded(int64_t value, bool with_plus)
{
    if (value > -100000 && value < 100000)
        return with_plus ? text_change(value) : text_count(value);
    const char *unit = "kMGTPE";
    double scaled = (double)value / 1000;
    for (; fabs(scaled) >= 999.5; unit++)
        scaled /= 1000;
    int decimals = fabs(scaled) >= 99.95 ? 0 : fabs(scaled) >= 9.995 ? 1 : 2;
    struct numeral numeral;
    snprintf(numeral.text, sizeof numeral.text, with_plus ? "%+.*f%c" : "%.*f%c", decimals, scaled,
             *unit);
    return numeral;
}

struct numeral text_share(int64_t value, int64_t total)
{
    struct numeral numeral = {{0}};
    if (total != 0)
        snprintf(numeral.text, sizeof numeral.text, "%.1f%%",
                 value ? 100.0 * (double)value / (double)total : 0.0);
    return numeral;
}
