#include "engine/linux/text.h"

#include "collector/format.h"

struct text text_in(char *buffer, size_t capacity)
{
    if (capacity)
        *buffer = '\0';
    return (struct text){buffer, capacity, 0};
}

void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++, text->length++) {
        if (text->length + 1 < text->capacity) {
            text->start[text->length] = bytes[i];
            text->start[text->length + 1] = '\0';
        }
    }
}

void text_add(struct text *text, const char *format, ...)
{
    char piece[8192];
    va_list arguments;
    va_start(arguments, format);
    text_add_bytes(text, piece, format_list(piece, sizeof piece, format, arguments));
    va_end(arguments);
}

const char *text_after(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix) {
        text++;
        prefix++;
    }
    return *prefix ? NULL : text;
}

uint64_t text_number(const char *text, unsigned base, const char **end)
{
    for (uint64_t number = 0;; text++) {
        unsigned digit = *text >= 'a'  ? 10U + (unsigned)(*text - 'a')
                         : *text > '9' ? base
                                       : (unsigned)(*text - '0');
        if (digit >= base) {
            *end = text;
            return number;
        }
        number = number * base + digit;
    }
}
