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
