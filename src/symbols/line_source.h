/* A form of debug information, from which lines.c fills its tables. A unit is whatever the source
 * decodes in one go, and has a number below 2^62 that is the same in every run. */
#ifndef FINEGRIND_SYMBOLS_LINE_SOURCE_H
#define FINEGRIND_SYMBOLS_LINE_SOURCE_H

#include "symbols/unit_table.h"

struct unit_span {
    uint64_t start, end, unit;
};

struct span_list {
    const struct unit_span *items; /* sorted and disjoint */
    size_t count;
};

enum table_kind {
    TABLE_OF_LINES,
    TABLE_OF_FRAMES,
    TABLE_KINDS
};

struct line_source {
    /* The list lasts as long as the object. */
    struct span_list (*list_spans)(struct object *object);

    /* The lists of rows have their first, at address 0. */
    void (*read[TABLE_KINDS])(struct object *object, uint64_t unit, struct unit_table *table);

    /* Gives a frame a name and what else is known. */
    void (*describe)(struct object *object, uint64_t unit, struct unit_table *table,
                     struct table_frame *frame);
};

extern const struct line_source dwarf_source;

#endif
