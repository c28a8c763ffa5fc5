/* The state of the Callgrind writer, shared by its files: write.c orders the rows and writes each
 * part's header, write_body.c its rows, and write_extension.c its `#:` lines. */
#ifndef FINEGRIND_FORMATS_CALLGRIND_WRITER_H
#define FINEGRIND_FORMATS_CALLGRIND_WRITER_H

#include "formats/sink.h"
#include "formats/write.h"

/* Numbers the entries of one of the profile's arrays from 1, in order of use, anew in each part. */
struct numbering {
    uint32_t *marks; /* an entry's id plus `base`; stale if that is not above `base` */
    uint32_t base, count;
};

/* The rows of one kind, ordered by part and then by function. */
struct row_order {
    uint32_t *rows;
    size_t next, end; /* the current part's rows that are not yet written */
    size_t count;
};

enum row_kind {
    ROWS_COST,
    ROWS_CALL,
    ROWS_JUMP,
    ROWS_STACK,
    ROWS_TOTAL,
    ROWS_DESCRIPTION,
    ROWS_SETTING,
    ROWS_ACCESS,
    ROWS_HEAP_POINT,
    ROW_KINDS
};

enum numbering_kind {
    IDS_OBJECT,
    IDS_FILE,
    IDS_FUNCTION,
    IDS_EXTENSION_NAME,
    IDS_EXTENSION_OBJECT,
    IDS_EXTENSION_SOURCE,
    IDS_EXTENSION_FUNCTION,
    IDS_EXTENSION_FRAME,
    IDS_EXTENSION_DATUM,
    NUMBERING_KINDS
};

struct writer {
    const struct profile *profile;
    struct callgrind_options options;
    struct sink *sink;
    const struct profile_part *parts; /* at least one */
    VECTOR(uint32_t) columns;         /* the recorded events */
    struct row_order order[ROW_KINDS];
    struct numbering ids[NUMBERING_KINDS];
    uint32_t *node_numbers;       /* each stack node's place within its part */
    struct buckets splits;        /* by node */
    VECTOR(uint32_t) frame_chain; /* scratch, for data too */
    VECTOR(uint64_t) split_order; /* scratch */
    cost_value *sums;             /* scratch, one for each event */

    /* What a reader of the text so far has in force. */
    uint32_t object, function_file, file, inlined, part;
    struct profile_place place;
    bool has_place;
};

/* Returns the entry's id, and says whether this is its first use in the part. */
static inline uint32_t numbering_id(struct numbering *numbering, uint32_t entry, bool *is_new)
{
    *is_new = numbering->marks[entry] <= numbering->base;
    if (*is_new)
        numbering->marks[entry] = numbering->base + ++numbering->count;
    return numbering->marks[entry] - numbering->base;
}

/* Ends a line with the recorded events' values. Trailing zeros after the first are left out. */
static inline void writer_values(struct writer *writer, const cost_value *values)
{
    size_t count = writer->columns.count;
    while (count > 1 && !values[writer->columns.items[count - 1]])
        count--;
    for (size_t column = 0; column < count; column++) {
        char *out = sink_reserve(writer->sink, 1);
        *out = ' ';
        sink_fill(writer->sink, digits_signed(out + 1, values[writer->columns.items[column]]));
    }
    sink_char(writer->sink, '\n');
}

void writer_body(struct writer *writer);

/* Each does nothing unless the options ask for extensions. */
void writer_extension_header(struct writer *writer);
void writer_extension_program(struct writer *writer, uint32_t part);
void writer_extension_object(struct writer *writer, uint32_t index);
void writer_extension_source(struct writer *writer, uint32_t file);
void writer_extension_inlined(struct writer *writer, uint32_t frame);
void writer_extension_stacks(struct writer *writer);
void writer_extension_memory(struct writer *writer);

#endif
