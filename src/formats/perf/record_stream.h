/* Cuts perf's data into records, and unpacks those that `perf record -z` compressed. */
#ifndef FINEGRIND_FORMATS_PERF_RECORD_STREAM_H
#define FINEGRIND_FORMATS_PERF_RECORD_STREAM_H

#include "formats/input.h"

#include <linux/perf_event.h>
#include <stdint.h>

/* The kinds of record that perf adds to the kernel's. */
enum {
    RECORD_EVENT = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_END_OF_ROUND = 68,
    RECORD_PROCESSOR_TRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_PADDED = 83
};

#define STREAM_TO_THE_END UINT64_MAX

enum stream_state {
    STREAM_OPEN,
    STREAM_ENDED,
    STREAM_CUT,
    STREAM_DAMAGED,
    STREAM_FAILED /* the error says why */
};

/* Set the first four fields, and zero the rest. */
struct record_stream {
    struct input *input;
    struct error *error;
    size_t consumed; /* of the input's bytes */
    uint64_t left;   /* the bytes that belong to the stream, or STREAM_TO_THE_END */
    enum stream_state state;
    struct record_unpacker *unpacker;
    uint64_t *aligned_copy;
};

/* Returns a record that is aligned and lasts until the next call, or NULL with the state set. */
const struct perf_event_header *record_stream_next(struct record_stream *stream);

/* Leaves the input open. */
void record_stream_free(struct record_stream *stream);

#endif
