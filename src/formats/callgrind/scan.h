/* Scanning the fields of a line, which ends at a newline or a NUL. */
#ifndef FINEGRIND_FORMATS_CALLGRIND_SCAN_H
#define FINEGRIND_FORMATS_CALLGRIND_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool scan_is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline bool scan_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static inline bool scan_is_end(char c)
{
    return c == '\n' || c == '\0';
}

static inline bool scan_ends_field(char c)
{
    return scan_is_blank(c) || scan_is_end(c);
}

static inline const char *scan_blanks(const char *text)
{
    while (scan_is_blank(*text))
        text++;
    return text;
}

/* Each returns the text after the number, or NULL if there is none or it needs over 64 bits. */

static inline const char *scan_hexadecimal(const char *text, uint64_t *number)
{
    const char *start = text;
    uint64_t value = 0;
    for (;; text++) {
        unsigned letter = (unsigned char)((*text | 0x20) - 'a');
        if (!scan_is_digit(*text) && letter >= 6)
            break;
        if (value >> 60)
            return NULL;
        value = value << 4 | (letter < 6 ? letter + 10 : (unsigned)(*text - '0'));
    }
    *number = value;
    return text == start ? NULL : text;
}

/* Decimal, or hexadecimal after 0x. */
static inline const char *scan_number(const char *text, uint64_t *number)
{
    if (!scan_is_digit(*text))
        return NULL;
    uint64_t value = (unsigned)(*text++ - '0');
    for (; scan_is_digit(*text); text++) {
        unsigned digit = (unsigned)(*text - '0');
        if (value >= UINT64_MAX / 10 && (value > UINT64_MAX / 10 || digit > UINT64_MAX % 10))
            return NULL;
        value = value * 10 + digit;
    }
    *number = value;
    return (*text | 0x20) == 'x' && !value ? scan_hexadecimal(text + 1, number) : text;
}

#endif
