/* A file or standard input, decompressed as it is read if it is gzip or zstd. */
#ifndef FINEGRIND_FORMATS_INPUT_H
#define FINEGRIND_FORMATS_INPUT_H

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct input {
    const char *name; /* for messages */
    /* What has been read and not consumed. There is room for one more byte. */
    VECTOR(char) bytes;
    bool ended;     /* nothing follows `bytes` */
    bool cut;       /* the compressed stream stopped early */
    int descriptor; /* `file` owns it */
    struct gzFile_s *file;
    struct zstd_stage *zstd;
};

/* How messages call a path; "-" is standard input. */
const char *input_name(const char *path);

/* Reads the first bytes. Call input_close() whatever the result. */
bool input_open(struct input *input, const char *path, struct error *error);

/* Drops the first `consumed` bytes, then appends some more or sets `ended`. */
bool input_advance(struct input *input, size_t consumed, struct error *error);

/* For an input of which nothing is consumed. Afterwards the descriptor is that of a plain file with
 * the decompressed bytes: a temporary one, if need be. */
bool input_make_seekable(struct input *input, struct error *error);

/* Goes on from an offset in such a file. */
bool input_seek(struct input *input, uint64_t offset, struct error *error);

/* Reads to the end, keeping every byte. `kind` names the format in the refusal: "a gmon.out". */
bool input_read_all(struct input *input, int limit_mib, const char *kind, struct error *error);

/* The length of the UTF-8 byte order mark that starts a text, or 0. */
size_t input_mark_length(const char *text, size_t length);

void input_close(struct input *input);

#endif
