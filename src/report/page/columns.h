/* How a page holds its data: tables, stored by column, so that the viewer unpacks only what it
 * shows. Each column is one element, which the browser never runs or parses:
 *
 *     <script type="application/octet-stream" id="TABLE/COLUMN" data-size="UNPACKED BYTES">
 *     base64 of a zlib stream</script>
 *
 * Integers are zigzag LEB128. Texts are UTF-8 and end with a NUL; as in JSON output, a byte that is
 * not UTF-8 is read as Latin-1. An empty table writes nothing. Names of tables and columns come
 * from this program alone, so no byte of a profile reaches the markup. */
#ifndef FINEGRIND_REPORT_PAGE_COLUMNS_H
#define FINEGRIND_REPORT_PAGE_COLUMNS_H

#include "base/vector.h"

#include <stdint.h>
#include <stdio.h>

struct page_column {
    char *name;
    VECTOR(uint8_t) bytes;
    uint64_t previous;
};

/* A zeroed table is empty. Every row puts the same columns in the same order. */
struct page_table {
    VECTOR(struct page_column) columns;
    size_t next_column;
};

void page_put(struct page_table *table, const char *column, int64_t value);

/* Stores the difference from the row before, which packs better for addresses and the like. */
void page_put_step(struct page_table *table, const char *column, uint64_t value);

/* Puts one of a family of columns, which is named `family` and the number. */
void page_put_numbered(struct page_table *table, const char *family, size_t number, int64_t value);

void page_put_text(struct page_table *table, const char *column, const char *text);
void page_put_bytes(struct page_table *table, const char *column, const char *text, size_t length);
void page_end_row(struct page_table *table);

/* Writes the table under the formatted name and leaves it empty. */
void page_table_write(struct page_table *table, FILE *out, const char *name_format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
