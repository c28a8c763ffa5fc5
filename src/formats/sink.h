/* Fast text output: a buffer in front of a stream, with no locking and no printf. The stream
 * remembers a failed write. */
#ifndef FINEGRIND_FORMATS_SINK_H
#define FINEGRIND_FORMATS_SINK_H

#include "base/digits.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    SINK_BYTES = 64 * 1024
};

struct sink {
    FILE *stream;
    size_t used;
    char bytes[SINK_BYTES];
};

struct sink *sink_open(FILE *stream);
/* Hands the rest to the stream and frees the sink. */
void sink_close(struct sink *sink);
void sink_flush(struct sink *sink);

void sink_bytes(struct sink *sink, const char *bytes, size_t length);
/* A user's text within one line: line ends become \n and \r. */
void sink_line_text(struct sink *sink, const char *text);

/* Returns room for a few numbers, each with up to four more bytes. Pass the end of what was put
 * there to sink_fill. */
static inline char *sink_reserve(struct sink *sink, size_t numbers)
{
    if (sink->used > SINK_BYTES - numbers * (DIGITS_ROOM + 4))
        sink_flush(sink);
    return sink->bytes + sink->used;
}

static inline void sink_fill(struct sink *sink, const char *end)
{
    sink->used = (size_t)(end - sink->bytes);
}

static inline void sink_char(struct sink *sink, char c)
{
    if (sink->used == SINK_BYTES)
        sink_flush(sink);
    sink->bytes[sink->used++] = c;
}

static inline void sink_text(struct sink *sink, const char *text)
{
    size_t length = strlen(text);
    if (length > SINK_BYTES - sink->used) {
        sink_bytes(sink, text, length);
        return;
    }
    memcpy(sink->bytes + sink->used, text, length);
    sink->used += length;
}

static inline void sink_decimal(struct sink *sink, uint64_t number)
{
    sink_fill(sink, digits_decimal(sink_reserve(sink, 1), number));
}

static inline void sink_signed(struct sink *sink, int64_t number)
{
    sink_fill(sink, digits_signed(sink_reserve(sink, 1), number));
}

static inline void sink_hexadecimal(struct sink *sink, uint64_t number)
{
    sink_fill(sink, digits_hexadecimal(sink_reserve(sink, 1), number));
}

/* A blank, then the number. */
static inline void sink_field(struct sink *sink, uint64_t number)
{
    sink_fill(sink, digits_field(sink_reserve(sink, 1), number));
}

#endif
