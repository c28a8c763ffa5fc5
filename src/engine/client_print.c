#include "engine/client_print.h"

#include "collector/format.h"
#include "collector/session.h"
#include "engine/linux/guest_memory.h"

#include <string.h>

enum {
    TEXT_BYTES = 4096,
    DIGIT_LIMIT = 1100, /* a double has no more on either side of its point */
    NO_PRECISION = -1,
};

struct field {
    bool left_aligned, zero_filled, alternative, grouped;
    int width, precision, argument_bits;
    const char *prefix; /* a sign or a base, which stands before any zeros */
    char text[TEXT_BYTES];
    int length;
};

static void put(struct field *field, char character)
{
    if (field->length < TEXT_BYTES)
        field->text[field->length++] = character;
}

static void put_text(struct field *field, const char *text)
{
    while (*text)
        put(field, *text++);
}

static void put_integer(struct field *field, uint64_t value, unsigned base, bool capitals)
{
    const char *alphabet = capitals ? "0123456789ABCDEF" : "0123456789abcdef";
    char digits[64];
    int count = 0;
    for (; value; value /= base)
        digits[count++] = alphabet[value % base];
    field->zero_filled &= field->precision == NO_PRECISION;
    for (int i = count; i < (field->precision == NO_PRECISION ? 1 : field->precision); i++)
        put(field, '0');
    while (count--) {
        put(field, digits[count]);
        if (field->grouped && base == 10 && count && count % 3 == 0)
            put(field, ',');
    }
}

/* Exact, and in integers: the vector registers are the program's. */
static void put_double(struct field *field, uint64_t bits)
{
    int exponent = (int)(bits >> 52 & 0x7ff);
    uint64_t mantissa = bits & ((1ULL << 52) - 1);
    if (exponent == 0x7ff) {
        field->zero_filled = false;
        put_text(field, mantissa ? "nan" : "inf");
        return;
    }
    /* The least significant digit comes first, and the units are at DIGIT_LIMIT. */
    uint8_t digits[2 * DIGIT_LIMIT] = {0};
    mantissa |= exponent ? 1ULL << 52 : 0;
    for (int i = DIGIT_LIMIT; mantissa; mantissa /= 10)
        digits[i++] = mantissa % 10;
    int shift = (exponent ? exponent : 1) - 1075;
    for (; shift > 0; shift--)
        for (int i = DIGIT_LIMIT, carry = 0; i < 2 * DIGIT_LIMIT; i++, carry /= 10)
            digits[i] = (uint8_t)((carry += 2 * digits[i]) % 10);
    for (; shift < 0; shift++)
        for (int i = 2 * DIGIT_LIMIT - 1, rest = 0; i >= 0; i--, rest %= 2)
            digits[i] = (uint8_t)((rest = 10 * rest + digits[i]) / 2);

    int decimals = field->precision == NO_PRECISION ? 6 : field->precision;
    int last = decimals < DIGIT_LIMIT ? DIGIT_LIMIT - decimals : 1;
    bool half_goes_up = digits[last] % 2;
    for (int i = 0; i < last - 1; i++)
        half_goes_up |= digits[i] != 0;
    for (int i = last, carry = digits[last - 1] + half_goes_up > 5; carry; i++, carry /= 10)
        digits[i] = (uint8_t)((carry += digits[i]) % 10);

    int first = 2 * DIGIT_LIMIT - 1;
    while (first > DIGIT_LIMIT && !digits[first])
        first--;
    for (int i = first; i >= last; i--) {
        put(field, (char)('0' + digits[i]));
        if (i == DIGIT_LIMIT && (decimals || field->alternative))
            put(field, '.');
    }
}

static void put_string(struct field *field, uint64_t address)
{
    size_t capacity = field->precision == NO_PRECISION ? TEXT_BYTES : (size_t)field->precision + 1;
    field->length = (int)(address ? guest_read_text(field->text, address, capacity)
                                  : format_text(field->text, capacity, "(null)"));
}

/* On entry the prefix is the sign that the flags ask for. */
static void convert(struct field *field, char conversion, struct guest_list *list)
{
    bool is_double = (conversion | 0x20) >= 'e' && (conversion | 0x20) <= 'g';
    int unused_bits =
        is_double || conversion == 's' || conversion == 'p' ? 0 : 64 - field->argument_bits;
    uint64_t shifted = conversion == '%' ? 0 : arch_next_argument(list, is_double) << unused_bits;
    uint64_t value = shifted >> unused_bits;
    bool is_negative = shifted >> 63;
    if (is_double || conversion == 'd' || conversion == 'i') {
        field->prefix = is_negative ? "-" : field->prefix;
        if (is_double)
            put_double(field, value);
        else
            put_integer(field, is_negative ? -shifted >> unused_bits : value, 10, false);
        return;
    }
    bool shows_base = field->alternative && value;
    field->prefix = "";
    switch (conversion) {
    case 'u':
        put_integer(field, value, 10, false);
        return;
    case 'o':
        field->prefix = shows_base ? "0" : "";
        put_integer(field, value, 8, false);
        return;
    case 'x':
    case 'X':
    case 'p':
        if (shows_base || conversion == 'p')
            field->prefix = conversion == 'X' ? "0X" : "0x";
        put_integer(field, value, 16, conversion != 'x');
        return;
    case 's':
        put_string(field, value);
        break;
    case 'c':
        put(field, (char)value);
        break;
    case '%':
        put(field, '%');
        break;
    default:
        break;
    }
    field->zero_filled = false;
}

static const char *read_flags(const char *format, struct field *field)
{
    for (;; format++) {
        if (*format == '-')
            field->left_aligned = true;
        else if (*format == '0')
            field->zero_filled = true;
        else if (*format == '#')
            field->alternative = true;
        else if (*format == '\'' || *format == ',')
            field->grouped = true;
        else if (*format == '+')
            field->prefix = "+";
        else if (*format == ' ')
            field->prefix = *field->prefix ? field->prefix : " ";
        else
            return format;
    }
}

/* A width or a precision, cut to what a message can hold. */
static int read_count(const char **format, struct guest_list *list)
{
    int count = 0;
    if (**format == '*') {
        count = (int32_t)arch_next_argument(list, false);
        ++*format;
    }
    for (; **format >= '0' && **format <= '9'; ++*format)
        count = count >= 0 && count < TEXT_BYTES ? count * 10 + (**format - '0') : count;
    return count >= TEXT_BYTES ? TEXT_BYTES - 1 : count < -TEXT_BYTES ? -TEXT_BYTES : count;
}

static void pad(char filler, int count)
{
    for (; count > 0; count--)
        session_add_text(&filler, 1);
}

/* `format` is just past a percent sign. Returns the last character that was used. */
static const char *add_field(const char *format, struct guest_list *list)
{
    struct field field = {.precision = NO_PRECISION, .argument_bits = 32, .prefix = ""};
    format = read_flags(format, &field);
    field.width = read_count(&format, list);
    if (field.width < 0) {
        field.left_aligned = true;
        field.width = -field.width;
    }
    if (*format == '.') {
        format++;
        int precision = read_count(&format, list);
        field.precision = precision < 0 ? NO_PRECISION : precision;
    }
    for (; *format == 'h' || *format == 'l' || *format == 'z' || *format == 'j' || *format == 't';
         format++)
        field.argument_bits = *format != 'h' ? 64 : field.argument_bits == 32 ? 16 : 8;
    if (!*format)
        return format - 1;
    convert(&field, *format, list);

    int spare = field.width - field.length - (int)strlen(field.prefix);
    pad(' ', field.left_aligned || field.zero_filled ? 0 : spare);
    session_add_text(field.prefix, strlen(field.prefix));
    pad('0', field.zero_filled && !field.left_aligned ? spare : 0);
    session_add_text(field.text, (size_t)field.length);
    pad(' ', field.left_aligned ? spare : 0);
    return format;
}

uint64_t client_print(uint64_t format_address, uint64_t list_address)
{
    char format[TEXT_BYTES];
    struct guest_list list;
    guest_read_text(format, format_address, sizeof format);
    if (!guest_read(&list, list_address, sizeof list))
        return 0;
    for (const char *next = format; *next; next++) {
        if (*next == '%')
            next = add_field(next + 1, &list);
        else
            session_add_text(next, 1);
    }
    uint64_t length = session->request.text_bytes;
    session_request(REQUEST_MESSAGE, MESSAGE_CLIENT, 0, 0);
    return length;
}
