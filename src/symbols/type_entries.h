/* What data_types.c and block_types.c share of DWARF's entries for types. */
#ifndef FINEGRIND_SYMBOLS_TYPE_ENTRIES_H
#define FINEGRIND_SYMBOLS_TYPE_ENTRIES_H

#include "symbols/data_types.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

/* Damaged entries may refer to each other in a circle. */
enum {
    SCOPE_LIMIT = 64
};

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (int child##_ended = dwarf_child(parent, &(child)); !child##_ended;                        \
         child##_ended = dwarf_siblingof(&(child), &(child)))

static inline bool own_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) != NULL;
}

/* Without typedefs and qualifiers. */
static inline bool plain_type(Dwarf_Die *die, Dwarf_Die *type)
{
    return own_type(die, type) && dwarf_peel_type(type, type) == 0;
}

static inline bool is_structure(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static inline uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word bytes = 0;
    return dwarf_aggregate_size(type, &bytes) == 0 ? bytes : 0;
}

static inline bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number) == 0;
}

static inline bool name_starts_with(Dwarf_Die *die, const char *start)
{
    return dwarf_diename(die) && strncmp(dwarf_diename(die), start, strlen(start)) == 0;
}

static inline bool first_template_parameter(Dwarf_Die *die, Dwarf_Die *parameter)
{
    Dwarf_Attribute attribute;
    Dwarf_Die declaration = *die, child;
    dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &declaration);
    FOR_EACH_CHILD(child, &declaration)
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter) {
            *parameter = child;
            return true;
        }
    return false;
}

/* Describes a structure, or else what a variable is or a pointer leads to, or its elements. */
void data_type_describe(Dwarf_Die holder, struct data_type *type);

#endif
