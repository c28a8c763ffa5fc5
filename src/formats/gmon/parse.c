/* The layout is that of <sys/gmon_out.h>, in the byte order of the machine that wrote it. */
#include "formats/gmon/gmon.h"

#include <string.h>

enum {
    MAGIC_BYTES = 4,
    SPARE_BYTES = 12,
    DIMENSION_BYTES = 16,
    VERSION = 1,
    TAG_HISTOGRAM = 0,
    TAG_ARC = 1,
    TAG_BLOCK_COUNTS = 2,
    UNIT_BYTES = 2 /* bins are cut at multiples of this */
};

struct cursor {
    const uint8_t *bytes;
    size_t offset, length, address_bytes;
    bool big_endian, overran;
};

static bool skip(struct cursor *cursor, uint64_t bytes)
{
    cursor->overran |= bytes > cursor->length - cursor->offset;
    cursor->offset = cursor->overran ? cursor->length : cursor->offset + (size_t)bytes;
    return !cursor->overran;
}

static uint64_t take(struct cursor *cursor, size_t bytes)
{
    const uint8_t *field = cursor->bytes + cursor->offset;
    uint64_t value = 0;
    if (skip(cursor, bytes))
        for (size_t i = 0; i < bytes; i++)
            value = value << 8 | field[cursor->big_endian ? i : bytes - 1 - i];
    return value;
}

static bool parse_histogram(struct cursor *cursor, struct gmon_data *data)
{
    uint64_t low = take(cursor, cursor->address_bytes);
    uint64_t high = take(cursor, cursor->address_bytes);
    uint64_t bins = take(cursor, 4);
    uint32_t rate = (uint32_t)take(cursor, 4);
    if (!skip(cursor, DIMENSION_BYTES))
        return true;
    if (high < low || high - low > UINT32_MAX)
        return false;
    data->samples_per_second = rate;
    data->code_end = high > data->code_end ? high : data->code_end;
    uint64_t units = (high - low) / UNIT_BYTES;
    for (uint64_t i = 0; i < bins && !cursor->overran; i++) {
        struct gmon_bin bin = {.samples = (uint32_t)take(cursor, 2)};
        if (!bin.samples)
            continue;
        bin.start = low + units * i / bins * UNIT_BYTES;
        bin.end = low + units * (i + 1) / bins * UNIT_BYTES;
        VECTOR_PUSH(&data->bins, bin);
    }
    return true;
}

static bool parse_record(struct cursor *cursor, struct gmon_data *data)
{
    uint64_t tag = take(cursor, 1);
    if (tag == TAG_HISTOGRAM)
        return parse_histogram(cursor, data);
    if (tag == TAG_ARC) {
        struct gmon_arc arc = {.from = take(cursor, cursor->address_bytes)};
        arc.to = take(cursor, cursor->address_bytes);
        arc.count = (uint32_t)take(cursor, 4);
        if (!cursor->overran)
            VECTOR_PUSH(&data->arcs, arc);
    } else if (tag == TAG_BLOCK_COUNTS) {
        skip(cursor, take(cursor, 4) * 2 * cursor->address_bytes);
    }
    return tag <= TAG_BLOCK_COUNTS;
}

bool gmon_detect(const struct input *input)
{
    return input->bytes.count >= MAGIC_BYTES &&
           memcmp(input->bytes.items, "gmon", MAGIC_BYTES) == 0;
}

bool gmon_parse(struct gmon_data *data, const void *bytes, size_t length, size_t address_bytes,
                struct error *error)
{
    struct cursor cursor = {.bytes = bytes, .length = length, .address_bytes = address_bytes};
    skip(&cursor, MAGIC_BYTES);
    uint32_t version = (uint32_t)take(&cursor, 4);
    cursor.big_endian = version == __builtin_bswap32(VERSION);
    if (!skip(&cursor, SPARE_BYTES))
        return error_set(error, "%s: the file ends within its header; run the program again",
                         data->name);
    if (version != VERSION && !cursor.big_endian)
        return error_set(error, "%s: only version %d of gmon.out can be read, and this is not it",
                         data->name, VERSION);
    while (cursor.offset < length) {
        size_t start = cursor.offset;
        if (!parse_record(&cursor, data))
            return error_set(error,
                             "%s: byte %zu starts no valid record; the file is damaged, or --exe "
                             "names a program for another machine",
                             data->name, start);
    }
    data->cut |= cursor.overran;
    return true;
}

void gmon_data_free(struct gmon_data *data)
{
    VECTOR_FREE(&data->bins);
    VECTOR_FREE(&data->arcs);
}
