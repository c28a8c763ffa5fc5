#include "report/page/columns.h"

#include "base/memory.h"
#include "report/text.h"

#include <libdeflate.h>
#include <stdarg.h>
#include <string.h>

#define COMPRESSION_LEVEL 4
#define LONGEST_VARINT 10
#define UNNUMBERED SIZE_MAX

static struct page_column *next_column(struct page_table *table, const char *name, size_t number)
{
    if (table->next_column == table->columns.count) {
        char *whole =
            number == UNNUMBERED ? memory_copy_text(name) : memory_format("%s%zu", name, number);
        VECTOR_PUSH(&table->columns, (struct page_column){.name = whole});
    }
    return &table->columns.items[table->next_column++];
}

static void append_integer(struct page_column *column, int64_t value)
{
    uint64_t zigzag = ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
    VECTOR_RESERVE(&column->bytes, LONGEST_VARINT);
    uint8_t *end = column->bytes.items + column->bytes.count;
    for (; zigzag >= 0x80; zigzag >>= 7)
        *end++ = (uint8_t)(zigzag | 0x80);
    *end++ = (uint8_t)zigzag;
    column->bytes.count = (size_t)(end - column->bytes.items);
}

void page_put(struct page_table *table, const char *column, int64_t value)
{
    append_integer(next_column(table, column, UNNUMBERED), value);
}

void page_put_step(struct page_table *table, const char *column, uint64_t value)
{
    struct page_column *target = next_column(table, column, UNNUMBERED);
    append_integer(target, (int64_t)(value - target->previous));
    target->previous = value;
}

void page_put_numbered(struct page_table *table, const char *family, size_t number, int64_t value)
{
    append_integer(next_column(table, family, number), value);
}

void page_put_bytes(struct page_table *table, const char *column, const char *text, size_t length)
{
    struct page_column *target = next_column(table, column, UNNUMBERED);
    VECTOR_RESERVE(&target->bytes, 2 * length + 1);
    uint8_t *end = target->bytes.items + target->bytes.count;
    for (size_t at = 0; at < length;) {
        uint8_t first = (uint8_t)text[at];
        uint32_t character;
        size_t size = first < 0x80 ? 1 : text_decode(text + at, length - at, &character);
        if (size == 0) {
            *end++ = 0xc0 | first >> 6;
            *end++ = 0x80 | (first & 0x3f);
            at++;
        }
        while (size-- > 0)
            *end++ = (uint8_t)text[at++];
    }
    *end++ = '\0';
    target->bytes.count = (size_t)(end - target->bytes.items);
}

void page_put_text(struct page_table *table, const char *column, const char *text)
{
    page_put_bytes(table, column, text, strlen(text));
}

void page_end_row(struct page_table *table)
{
    table->next_column = 0;
}

/* Leaves out the padding, which browsers do not need. `bytes` has two zeros after its end. */
static void write_base64(FILE *out, const uint8_t *bytes, size_t length)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = (uint32_t)bytes[at] << 16 | bytes[at + 1] << 8 | bytes[at + 2];
        for (size_t digit = 0; digit < 4 && digit <= length - at; digit++)
            putc_unlocked(digits[group >> (18 - 6 * digit) & 63], out);
    }
}

void page_table_write(struct page_table *table, FILE *out, const char *name_format, ...)
{
    if (table->columns.count == 0)
        return;
    char name[64];
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);

    struct libdeflate_compressor *compressor =
        memory_checked(libdeflate_alloc_compressor(COMPRESSION_LEVEL));
    for (size_t i = 0; i < table->columns.count; i++) {
        struct page_column *column = &table->columns.items[i];
        size_t room = libdeflate_zlib_compress_bound(compressor, column->bytes.count);
        uint8_t *packed = memory_resize(NULL, room + 2, 1);
        size_t length = libdeflate_zlib_compress(compressor, column->bytes.items,
                                                 column->bytes.count, packed, room);
        packed[length] = packed[length + 1] = 0;
        fprintf(out, "<script type=\"application/octet-stream\" id=\"%s/%s\" data-size=\"%zu\">",
                name, column->name, column->bytes.count);
        write_base64(out, packed, length);
        fputs("</script>\n", out);
        free(packed);
        free(column->name);
        VECTOR_FREE(&column->bytes);
    }
    libdeflate_free_compressor(compressor);
    VECTOR_FREE(&table->columns);
    page_end_row(table);
}
