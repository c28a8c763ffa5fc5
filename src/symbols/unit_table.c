#include "symbols/unit_table.h"

#include "base/memory.h"

#include <string.h>

/* Followed by the arrays in this order, the texts as offsets, and the texts themselves. */
struct packed_counts {
    uint32_t rows, functions, frames, texts;
};

uint32_t unit_table_text(struct unit_table *table, const char *text)
{
    if (!text)
        return NO_TEXT;
    uint32_t *index = map_slot(&table->text_indices, (uintptr_t)text, 0);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)table->texts.count;
        VECTOR_PUSH(&table->texts, text);
    }
    return *index;
}

void unit_table_add_row(row_list *rows, struct address_row row)
{
    struct address_row *last = &rows->items[rows->count - 1];
    if (row.address == last->address)
        *last = row;
    else if (row.address > last->address && (row.index != last->index || row.line != last->line))
        VECTOR_PUSH(rows, row);
}

struct table_frame *unit_table_change_frame(struct unit_table *table, uint32_t frame)
{
    if (!table->frames.capacity) {
        size_t bytes = table->frames.count * sizeof *table->frames.items;
        table->frames.items = memcpy(memory_resize(NULL, bytes, 1), table->frames.items, bytes);
        table->frames.capacity = table->frames.count;
    }
    table->changed = true;
    return &table->frames.items[frame];
}

#define BYTES_OF(vector) ((vector).count * sizeof *(vector).items)
#define PACK(at, vector) ((vector).count ? mempcpy(at, (vector).items, BYTES_OF(vector)) : (at))
#define UNPACK(at, vector, number)                                                                 \
    ((vector).items = (void *)(at), (vector).count = (number), (at) + BYTES_OF(vector))

struct iovec unit_table_pack(const struct unit_table *table)
{
    struct packed_counts counts = {(uint32_t)table->rows.count, (uint32_t)table->functions.count,
                                   (uint32_t)table->frames.count, (uint32_t)table->texts.count};
    size_t bytes = sizeof counts + BYTES_OF(table->rows) + BYTES_OF(table->functions) +
                   BYTES_OF(table->frames) + counts.texts * sizeof(uint32_t);
    size_t text_offset = bytes;
    for (size_t i = 1; i < counts.texts; i++)
        bytes += strlen(table->texts.items[i]) + 1;
    bytes = (bytes + 7) & ~(size_t)7;
    for (size_t i = 0; i < counts.frames; i++)
        bytes += table->frames.items[i].name == NO_TEXT ? 0 : 8;

    char *packed = memory_zeroed(bytes, 1);
    void *at = mempcpy(packed, &counts, sizeof counts);
    at = PACK(at, table->rows);
    at = PACK(at, table->functions);
    uint32_t *offsets = PACK(at, table->frames);
    for (size_t i = 1; i < counts.texts; i++) {
        offsets[i] = (uint32_t)text_offset;
        text_offset = (size_t)(stpcpy(packed + text_offset, table->texts.items[i]) + 1 - packed);
    }
    return (struct iovec){packed, bytes};
}

void unit_table_unpack(struct unit_table *table, const void *packed)
{
    const struct packed_counts *counts = packed;
    const char *at = (const char *)(counts + 1);
    at = UNPACK(at, table->rows, counts->rows);
    at = UNPACK(at, table->functions, counts->functions);
    const uint32_t *offsets = (const void *)UNPACK(at, table->frames, counts->frames);
    VECTOR_RESERVE(&table->texts, counts->texts);
    for (size_t i = 1; i < counts->texts; i++)
        VECTOR_PUSH(&table->texts, (const char *)packed + offsets[i]);
}

void unit_table_free(struct unit_table *table)
{
    free(table->rows.capacity ? table->rows.items : NULL);
    free(table->functions.capacity ? table->functions.items : NULL);
    free(table->frames.capacity ? table->frames.items : NULL);
    VECTOR_FREE(&table->texts);
    map_free(&table->text_indices);
}
