/* Numbers as text, for writers that put out millions. Each function returns the end of what it
 * wrote, and needs DIGITS_ROOM bytes, all of which it may change. */
#ifndef FINEGRIND_BASE_DIGITS_H
#define FINEGRIND_BASE_DIGITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

enum {
    DIGITS_ROOM = 24
};

/* The eight digits of a number below 10^8, one in each byte and the first in the lowest. Halves,
 * then quarters, are split side by side within the word; the factors divide by 100 and by 10. */
static inline uint64_t digits_spread(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

/* Leaves out the first `skipped` digits. */
static inline char *digits_store(char *out, uint64_t spread, unsigned skipped)
{
    uint64_t text = htole64((spread | 0x3030303030303030) >> 8 * skipped);
    memcpy(out, &text, sizeof text);
    return out + sizeof text - skipped;
}

/* No branch depends on the length, which no predictor could guess. */
static inline char *digits_short_decimal(char *out, uint32_t number)
{
    uint64_t spread = digits_spread(number);
    return digits_store(out, spread, (unsigned)__builtin_ctzll(spread | 1ULL << 56) / 8);
}

static inline char *digits_long_decimal(char *out, uint64_t number)
{
    const uint64_t eight = 100000000;
    if (number < eight)
        return digits_short_decimal(out, (uint32_t)number);
    uint64_t upper = number / eight;
    out = digits_short_decimal(out, (uint32_t)(upper < eight ? upper : upper / eight));
    if (upper >= eight)
        out = digits_store(out, digits_spread((uint32_t)(upper % eight)), 0);
    return digits_store(out, digits_spread((uint32_t)(number % eight)), 0);
}

static inline char *digits_decimal(char *out, uint64_t number)
{
    *out = (char)('0' + number);
    return number < 10 ? out + 1 : digits_long_decimal(out, number);
}

static inline char *digits_signed(char *out, int64_t number)
{
    *out = '-';
    return digits_decimal(out + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* A blank, then the number. */
static inline char *digits_field(char *out, uint64_t number)
{
    *out = ' ';
    return digits_decimal(out + 1, number);
}

static inline char *digits_hexadecimal(char *out, uint64_t number)
{
    char *end = out + (67 - __builtin_clzll(number | 1)) / 4;
    for (char *digit = end; digit > out; number >>= 4)
        *--digit = "0123456789abcdef"[number & 15];
    return end;
}

#endif
