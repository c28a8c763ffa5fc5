/* An object's DWARF: its compilation units by address, and its source files by index. The tables
 * of each unit are filled by lines.c and inlines.c. */
#ifndef FINEGRIND_SYMBOLS_DEBUG_INFO_H
#define FINEGRIND_SYMBOLS_DEBUG_INFO_H

#include "base/arena.h"
#include "base/map.h"
#include "symbols/dwarf_file.h"
#include "symbols/lines.h"
#include "symbols/object_private.h"

/* Holds from its address up to the next row's. A table starts with a row at address 0. */
struct address_row {
    uint64_t address;
    union {
        struct source_line line;
        uint32_t frame;
    };
};

typedef VECTOR(struct address_row) row_table;

enum row_kind {
    ROWS_OF_LINES,
    ROWS_OF_FRAMES,
    ROWS_OF_FUNCTIONS, /* as frames that nothing calls */
    ROW_KINDS
};

struct unit {
    uint64_t offset; /* of its first entry */
    Dwarf_Die die;
    bool has_spans;
    row_table rows[ROW_KINDS]; /* empty until read */
};

struct unit_span {
    uint64_t start, end;
    struct unit *unit;
};

/* Where the last lookup ended, within one span. */
struct row_cursor {
    const struct address_row *row, *last_row;
    uint64_t span_start, span_end;
};

struct inlined_call {
    Dwarf_Die die;
    uint32_t parent;
};

struct debug_info {
    struct dwarf_file own, shared;
    struct elf_file *shared_file;
    struct arena arena;
    VECTOR(struct unit) units;
    VECTOR(struct unit_span) spans; /* sorted and disjoint */
    bool discarded_code_overlaps;
    struct row_cursor cursors[ROW_KINDS];

    VECTOR(const char *) paths;
    struct map path_of_entry; /* (a unit's file table, index in it) */

    VECTOR(struct inlined_call) calls;
    VECTOR(const char *) qualified_names;
    struct map qualified_name_of_die;
    VECTOR(uint64_t) children;
    struct map children_of_scope;
    struct map overloads_in_scope; /* (a scope, the hash of a name); (a scope, 0) once surveyed */
    struct map ordinal_of_class;
};

/* Prepares the debug information if no thread has yet. */
struct debug_info *debug_info_of(struct object *object);

/* Fills one or more of a unit's tables. */
typedef void row_reader(struct object *object, struct unit *unit);

/* The row that holds an address, or NULL if no unit does. */
const struct address_row *debug_info_find_row(struct object *object, enum row_kind kind,
                                              row_reader *read_rows, uint64_t address);

/* The index in `paths` of an entry in the file table of a unit. */
uint32_t debug_info_file(struct debug_info *info, Dwarf_Die *unit, uint64_t entry);

/* See struct inlined_frame. */
const char *debug_info_function_name(struct debug_info *info, Dwarf_Die *call);
/* The attribute that gives the file of a call's function, or NULL. */
Dwarf_Attribute *debug_info_declared_file(struct debug_info *info, Dwarf_Die *call,
                                          Dwarf_Attribute *result);
bool debug_info_is_named_scope(int tag);
bool debug_info_is_c(Dwarf_Die *unit);

#endif
