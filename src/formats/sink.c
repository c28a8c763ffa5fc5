#include "formats/sink.h"

#include "base/memory.h"

#include <stdlib.h>

struct sink *sink_open(FILE *stream)
{
    struct sink *sink = memory_resize(NULL, 1, sizeof *sink);
    sink->stream = stream;
    sink->used = 0;
    return sink;
}

void sink_flush(struct sink *sink)
{
    fwrite(sink->bytes, 1, sink->used, sink->stream);
    sink->used = 0;
}

void sink_close(struct sink *sink)
{
    sink_flush(sink);
    free(sink);
}

void sink_bytes(struct sink *sink, const char *bytes, size_t length)
{
    if (length > SINK_BYTES - sink->used) {
        sink_flush(sink);
        fwrite(bytes, 1, length, sink->stream);
        return;
    }
    memcpy(sink->bytes + sink->used, bytes, length);
    sink->used += length;
}

void sink_line_text(struct sink *sink, const char *text)
{
    for (;;) {
        size_t length = strcspn(text, "\n\r");
        sink_bytes(sink, text, length);
        if (!text[length])
            return;
        sink_text(sink, text[length] == '\n' ? "\\n" : "\\r");
        text += length + 1;
    }
}

/* Returns the end of the room for the digits, which are made from the last one backwards. */
static char *reserve_digits(struct sink *sink, unsigned digits)
{
    if (sink->used > SINK_BYTES - SINK_NUMBER_BYTES)
        sink_flush(sink);
    sink->used += digits;
    return sink->bytes + sink->used;
}

void sink_long_decimal(struct sink *sink, uint64_t number)
{
    unsigned digits = 1;
    for (uint64_t limit = 10; digits < 20 && number >= limit; limit *= 10)
        digits++;
    char *digit = reserve_digits(sink, digits);
    do {
        *--digit = (char)('0' + number % 10);
        number /= 10;
    } while (number);
}

void sink_hexadecimal(struct sink *sink, uint64_t number)
{
    char *digit = reserve_digits(sink, (unsigned)(67 - __builtin_clzll(number | 1)) / 4);
    do {
        *--digit = "0123456789abcdef"[number & 15];
        number >>= 4;
    } while (number);
}
