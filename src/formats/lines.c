#include "formats/lines.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum {
    QUOTED_BYTES = 40
};

bool lines_fail(struct lines *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = memory_format_list(format, arguments);
    va_end(arguments);
    error_set(lines->loader->error, "%s:%" PRIu64 ": %s", lines->input->name, lines->number, cause);
    free(cause);
    lines->failed = true;
    return false;
}

bool lines_refuse(struct lines *lines, const char *line, const char *what)
{
    return lines_fail(lines, "'%.*s' is not %s; repair or remove the line", QUOTED_BYTES, line,
                      what);
}

/* Reads on until the bytes from `next` hold a whole line, and sets its length. */
static bool fill_line(struct lines *lines)
{
    struct input *input = lines->input;
    for (size_t searched = 0;; searched = lines->length, lines->next = 0) {
        const char *start = input->bytes.items + lines->next;
        size_t available = input->bytes.count - lines->next;
        const char *newline = memchr(start + searched, '\n', available - searched);
        lines->length = newline ? (size_t)(newline - start) : available;
        lines->unterminated = !newline && available;
        if (memchr(start + searched, '\0', lines->length - searched))
            return lines_fail(lines, "the line holds a NUL byte; the file is damaged from here on");
        if (lines->length > LOAD_LINE_LIMIT)
            return lines_fail(lines, "the line is longer than the limit of %d MiB; shorten it",
                              LOAD_LINE_LIMIT_MIB);
        if (newline || input->ended)
            return newline || available;
        lines->failed = !input_advance(input, lines->next, lines->loader->error);
        if (lines->failed)
            return false;
    }
}

char *lines_next(struct lines *lines)
{
    if (lines->failed || lines->unterminated)
        return NULL;
    lines->number++;
    if (!fill_line(lines))
        return NULL;
    char *line = lines->input->bytes.items + lines->next;
    lines->next += lines->length + 1;
    size_t mark = input_mark_length(line, lines->length);
    line += mark;
    lines->length -= mark;
    while (lines->length && strchr(" \t\r", line[lines->length - 1]))
        lines->length--;
    line[lines->length] = '\0';
    if (lines->number == 1 && strchr(line, '\r')) {
        lines_fail(lines, "lines end in CR alone; convert them with `tr '\\r' '\\n'`");
        return NULL;
    }
    return line;
}

char *lines_head(const struct input *input)
{
    const char *start = input->bytes.items;
    const char *end = start + input->bytes.count;
    start += input_mark_length(start, input->bytes.count);
    char *head = memory_checked(strndup(start, (size_t)(end - start)));
    const char *line = head;
    for (;;) {
        const char *text = line + strspn(line, " \t\r");
        const char *newline = strchr(text, '\n');
        if (!newline || (text != newline && !lines_is_comment(text)))
            break;
        line = newline + 1;
    }
    bool is_binary = start + strlen(head) < end && !strchr(line, '\n');
    line = is_binary ? "" : line;
    return memmove(head, line, strlen(line) + 1);
}

char *lines_trailing_group(char *text, char *end)
{
    if (end == text || end[-1] != ')')
        return NULL;
    for (size_t depth = 0; --end > text;) {
        depth += *end == ')';
        if (*end == '(' && --depth == 0)
            return end[-1] == ' ' ? end : NULL;
    }
    return NULL;
}
