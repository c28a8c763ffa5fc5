/* An object's DWARF: its compilation units by address, and their source files. */
#ifndef FINEGRIND_SYMBOLS_DEBUG_INFO_H
#define FINEGRIND_SYMBOLS_DEBUG_INFO_H

#include "base/arena.h"
#include "base/map.h"
#include "symbols/dwarf_package.h"
#include "symbols/line_source.h"
#include "symbols/object_private.h"

struct unit {
    uint64_t offset; /* of its first entry */
    Dwarf_Die die;
    bool has_spans;

    /* Known once debug_info_entries has been called. */
    Dwarf_Die entries; /* `die`, or with -gsplit-dwarf the first entry in another file */
    bool is_split, is_packaged;
};

struct debug_info {
    struct dwarf_file own, shared;
    struct dwarf_package *package; /* opened when first needed */
    struct arena arena;
    VECTOR(struct unit) units;
    VECTOR(struct unit_span) spans; /* sorted and disjoint */
    bool discarded_code_overlaps;

    VECTOR(const char *) paths;
    struct map path_of_entry; /* (a unit's file table, index in it) */

    VECTOR(const char *) qualified_names;
    struct map qualified_name_of_die;
    VECTOR(uint64_t) children;
    struct map children_of_scope;
    struct map overloads_in_scope; /* (a scope, the hash of a name); (a scope, 0) once surveyed */
    struct map ordinal_of_class;

    bool has_variables; /* these two are filled when first needed */
    VECTOR(Dwarf_Die) variables;
    struct map variable_at;
};

/* Inflates and indexes the debug information if no thread has yet. */
struct debug_info *debug_info_of(struct object *object);

/* The first entry of a unit that a span names. NULL only if the file has become unreadable since
 * its spans were cached, which libdw's calls accept. */
Dwarf_Die *debug_info_unit(struct debug_info *info, uint64_t unit);

/* The unit with its entries found; NULL in that same case. */
struct unit *debug_info_entries(struct object *object, uint64_t index);

/* The path of an entry in the file table of a unit, or NULL. */
const char *debug_info_file(struct debug_info *info, Dwarf_Die *unit, uint64_t entry);

/* The same for an attribute, whose number is an entry in the table of its own unit or of that
 * unit's skeleton. It may be NULL, and so may `unit`, which has led to it. */
const char *debug_info_attribute_file(struct debug_info *info, const struct unit *unit,
                                      Dwarf_Attribute *attribute);

/* See struct line_source. */
void inlines_read(struct object *object, uint64_t index, struct unit_table *table);
void inlines_describe(struct object *object, uint64_t index, struct unit_table *table,
                      struct table_frame *frame);

/* See struct inlined_frame. */
const char *debug_info_function_name(struct debug_info *info, Dwarf_Die *call);
/* The attribute that gives the file of a call's function, or NULL. */
Dwarf_Attribute *debug_info_declared_file(struct debug_info *info, Dwarf_Die *call,
                                          Dwarf_Attribute *result);
bool debug_info_is_named_scope(int tag);
bool debug_info_is_c(Dwarf_Die *unit);

#endif
