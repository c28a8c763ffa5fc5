#include "engine/client_print.h"

#include "collector/format.h"
#include "collector/session.h"
#include "engine/linux/guest_memory.h"

#include <string.h>

enum {
    TEXT_BYTES = 4096,
    INTEGER_REGISTER_BYTES = 48
};

/* The System V va_list. */
struct guest_list {
    uint32_t integer_offset, float_offset;
    uint64_t stack_area, register_area;
};

static uint64_t next_argument(struct guest_list *list)
{
    uint64_t value = 0;
    if (list->integer_offset < INTEGER_REGISTER_BYTES) {
        guest_read(&value, list->register_area + list->integer_offset, sizeof value);
        list->integer_offset += sizeof value;
    } else {
        guest_read(&value, list->stack_area, sizeof value);
        list->stack_area += sizeof value;
    }
    return value;
}

static size_t convert(char *text, char conversion, bool is_long, struct guest_list *list)
{
    if (conversion == '%')
        return format_text(text, TEXT_BYTES, "%s", "%");
    uint64_t value = next_argument(list);
    int64_t signed_value = is_long ? (int64_t)value : (int32_t)value;
    switch (conversion) {
    case 's':
        return guest_read_text(text, value, TEXT_BYTES);
    case 'c':
        text[0] = (char)value;
        return 1;
    case 'p':
        return format_text(text, TEXT_BYTES, "0x%x", value);
    case 'd':
    case 'i':
        return format_text(text, TEXT_BYTES, signed_value < 0 ? "-%u" : "%u",
                           signed_value < 0 ? -(uint64_t)signed_value : (uint64_t)signed_value);
    default:
        return format_text(text, TEXT_BYTES, conversion == 'u' ? "%u" : "%x",
                           is_long ? value : (uint32_t)value);
    }
}

static void pad(char filler, size_t length, size_t width)
{
    for (; length < width && length < TEXT_BYTES; length++)
        session_add_text(&filler, 1);
}

/* `format` is just past a percent sign. Returns the last character that was used. */
static const char *add_field(const char *format, struct guest_list *list)
{
    bool left_aligned = *format == '-';
    format += left_aligned;
    char filler = *format == '0' && !left_aligned ? '0' : ' ';
    size_t width = 0;
    for (; *format >= '0' && *format <= '9'; format++)
        width = width * 10 + (size_t)(*format - '0');
    bool is_long = false;
    for (; *format == 'l' || *format == 'z' || *format == 'h'; format++)
        is_long |= *format != 'h';
    if (!*format)
        return format - 1;
    char text[TEXT_BYTES];
    size_t length = convert(text, *format, is_long, list);
    pad(filler, length, left_aligned ? 0 : width);
    session_add_text(text, length);
    pad(filler, length, left_aligned ? width : 0);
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
