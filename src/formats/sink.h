/* Fast text output: a buffer in front of a stream, with no locking and no printf. The stream
 * remembers a failed write. */
#ifndef FINEGRIND_FORMATS_SINK_H
#define FINEGRIND_FORMATS_SINK_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    SINK_BYTES = 64 * 1024,
    SINK_NUMBER_BYTES = 24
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
void sink_long_decimal(struct sink *sink, uint64_t number);
void sink_hexadecimal(struct sink *sink, uint64_t number);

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
    if (number < 10)
        sink_char(sink, (char)('0' + number));
    else
        sink_long_decimal(sink, number);
}

static inline void sink_signed(struct sink *sink, int64_t number)
{
    if (number < 0)
        sink_char(sink, '-');
    sink_decimal(sink, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* A blank, then the number. */
static inline void sink_field(struct sink *sink, uint64_t number)
{
    sink_char(sink, ' ');
    sink_decimal(sink, number);
}

#endif
