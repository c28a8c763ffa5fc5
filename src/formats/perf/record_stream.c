#include "formats/perf/record_stream.h"

#include "base/memory.h"

#include <string.h>
#include <zstd.h>

enum {
    LONGEST_RECORD = UINT16_MAX + 1,
    HEADER_BYTES = sizeof(struct perf_event_header)
};

/* All compressed records continue one zstd stream, and a record inside may span two of them. */
struct record_unpacker {
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed; /* in the last outer record */
    bool holds_more;
    size_t start, end;
    _Alignas(uint64_t) char unpacked[4 * LONGEST_RECORD];
};

static const void *stop(struct record_stream *stream, enum stream_state state)
{
    stream->state = state;
    return NULL;
}

static size_t record_bytes(const char *start)
{
    struct perf_event_header header;
    memcpy(&header, start, sizeof header);
    return header.size;
}

/* Makes that many bytes available, or ends the stream. */
static bool await(struct record_stream *stream, size_t bytes)
{
    struct input *input = stream->input;
    while (stream->state == STREAM_OPEN && input->bytes.count - stream->consumed < bytes) {
        bool is_between_records = input->bytes.count == stream->consumed && !input->cut;
        if (input->ended)
            stop(stream, is_between_records && stream->left == STREAM_TO_THE_END ? STREAM_ENDED
                                                                                 : STREAM_CUT);
        else if (!input_advance(input, stream->consumed, stream->error))
            stop(stream, STREAM_FAILED);
        else
            stream->consumed = 0;
    }
    return stream->state == STREAM_OPEN;
}

static void consume(struct record_stream *stream, size_t bytes)
{
    stream->consumed += bytes;
    stream->left -= stream->left == STREAM_TO_THE_END ? 0 : bytes;
}

static void skip(struct record_stream *stream, uint64_t bytes)
{
    if (bytes > stream->left)
        stop(stream, STREAM_DAMAGED);
    while (bytes > 0 && await(stream, 1)) {
        size_t available = stream->input->bytes.count - stream->consumed;
        size_t step = bytes < available ? (size_t)bytes : available;
        consume(stream, step);
        bytes -= step;
    }
    if (stream->state == STREAM_ENDED)
        stop(stream, STREAM_CUT);
}

static const char *next_outer(struct record_stream *stream)
{
    if (stream->left == 0)
        return stop(stream, STREAM_ENDED);
    if (!await(stream, HEADER_BYTES))
        return NULL;
    size_t bytes = record_bytes(stream->input->bytes.items + stream->consumed);
    if (bytes < HEADER_BYTES || bytes > stream->left)
        return stop(stream, STREAM_DAMAGED);
    if (!await(stream, bytes))
        return NULL;
    consume(stream, bytes);
    return stream->input->bytes.items + stream->consumed - bytes;
}

/* Returns NULL if the compressed records so far hold no further whole one. */
static const char *next_unpacked(struct record_stream *stream)
{
    struct record_unpacker *unpacker = stream->unpacker;
    for (;;) {
        char *start = unpacker->unpacked + unpacker->start;
        size_t available = unpacker->end - unpacker->start;
        size_t bytes = available < HEADER_BYTES ? HEADER_BYTES : record_bytes(start);
        if (bytes < HEADER_BYTES)
            return stop(stream, STREAM_DAMAGED);
        if (bytes <= available) {
            unpacker->start += bytes;
            return start;
        }
        if (!unpacker->holds_more)
            return NULL;
        ZSTD_outBuffer output = {memmove(unpacker->unpacked, start, available),
                                 sizeof unpacker->unpacked, available};
        if (ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &output, &unpacker->packed)))
            return stop(stream, STREAM_DAMAGED);
        unpacker->holds_more =
            output.pos == output.size || unpacker->packed.pos < unpacker->packed.size;
        unpacker->start = 0;
        unpacker->end = output.pos;
    }
}

static void begin_unpacking(struct record_stream *stream, const char *packed, size_t bytes)
{
    if (!stream->unpacker) {
        stream->unpacker = memory_zeroed(1, sizeof *stream->unpacker);
        stream->unpacker->zstd = memory_checked(ZSTD_createDStream());
    }
    stream->unpacker->packed = (ZSTD_inBuffer){packed, bytes, 0};
    stream->unpacker->holds_more = true;
}

/* Returns false for a record that only wraps or announces other data, and has been dealt with. */
static bool is_plain(struct record_stream *stream, const char *start)
{
    struct {
        struct perf_event_header header;
        uint64_t length;
    } head = {0};
    size_t bytes = record_bytes(start);
    memcpy(&head, start, bytes < sizeof head ? bytes : sizeof head);
    if (head.header.type == RECORD_COMPRESSED)
        begin_unpacking(stream, start + HEADER_BYTES, bytes - HEADER_BYTES);
    else if (head.header.type == RECORD_TRACING_DATA)
        skip(stream, (uint32_t)head.length);
    else if (head.header.type == RECORD_PROCESSOR_TRACE)
        skip(stream, head.length);
    else if (head.header.type != RECORD_COMPRESSED_PADDED)
        return true;
    else if (bytes >= sizeof head && head.length <= bytes - sizeof head)
        begin_unpacking(stream, start + sizeof head, (size_t)head.length);
    else
        stop(stream, STREAM_DAMAGED);
    return false;
}

const struct perf_event_header *record_stream_next(struct record_stream *stream)
{
    const char *start = NULL;
    while (!start && stream->state == STREAM_OPEN) {
        start = stream->unpacker ? next_unpacked(stream) : NULL;
        if (!start && stream->state == STREAM_OPEN && (start = next_outer(stream)) &&
            !is_plain(stream, start))
            start = NULL;
    }
    if (stream->state == STREAM_ENDED && stream->unpacker &&
        stream->unpacker->start < stream->unpacker->end)
        stop(stream, STREAM_CUT);
    if ((uintptr_t)start % sizeof(uint64_t) == 0)
        return (const void *)start;
    if (!stream->aligned_copy)
        stream->aligned_copy = memory_zeroed(LONGEST_RECORD, 1);
    return memcpy(stream->aligned_copy, start, record_bytes(start));
}

void record_stream_free(struct record_stream *stream)
{
    if (stream->unpacker)
        ZSTD_freeDStream(stream->unpacker->zstd);
    free(stream->unpacker);
    free(stream->aligned_copy);
}
