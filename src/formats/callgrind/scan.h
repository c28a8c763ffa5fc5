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

static inline bool scan_starts_position(char c)
{
    static const bool starts[256] = {
        ['*'] = true, ['+'] = true, ['-'] = true, ['0' ... '9'] = true};
    return starts[(unsigned char)c];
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
    static const bool digits[256] = {
        ['0' ... '9'] = true, ['a' ... 'f'] = true, ['A' ... 'F'] = true};
    const char *start = text;
    uint64_t value = 0;
    for (; digits[(unsigned char)*text]; text++) {
        if (value >> 60)
            return NULL;
        value = value << 4 | (unsigned)((*text & 15) + 9 * (*text >> 6));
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

/* Most of a large file is short, plain fields, and these two take only those, in fewer steps. NULL
 * means that the general functions must decide. */

/* The text must start with a digit. */
static inline const char *scan_usual_decimal(const char *text, uint64_t *number)
{
    enum {
        DIGITS_BELOW_2_63 = 18
    };
    const char *start = text;
    uint64_t value = (uint64_t)(*text++ - '0');
    for (; scan_is_digit(*text); text++)
        value = value * 10 + (uint64_t)(*text - '0');
    *number = value;
    return text - start > DIGITS_BELOW_2_63 ? NULL : text;
}

/* Moves `*position`, and returns the text after the space that must follow, or the line's NUL. */
static inline __attribute__((always_inline)) const char *scan_usual_position(const char *text,
                                                                             uint64_t *position)
{
    uint64_t number = 0;
    if (*text == '*') {
        text++;
    } else if (scan_is_digit(*text)) {
        text = text[1] == 'x' ? scan_number(text, position) : scan_usual_decimal(text, position);
    } else if ((*text == '+' || *text == '-') && scan_is_digit(text[1])) {
        bool negative = *text == '-';
        text = scan_usual_decimal(text + 1, &number);
        *position += negative ? -number : number;
    } else {
        return NULL;
    }
    return !text ? NULL : *text == ' ' ? text + 1 : *text ? NULL : text;
}

#endif
