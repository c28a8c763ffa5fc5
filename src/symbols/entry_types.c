#include "symbols/entry_types.h"

#include "base/memory.h"

#include <dwarf.h>
#include <stdlib.h>

/* Damaged entries may refer to each other in a circle. */
enum {
    MODIFIER_LIMIT = 16,
    PARAMETER_LIMIT = 256
};

static bool step_to_type(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), die) != NULL;
}

/* What a type adds to the one that it refers to, or NULL if it stands alone. */
static const char *modifier_of(int tag)
{
    switch (tag) {
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return " const";
    case DW_TAG_volatile_type:
        return " volatile";
    case DW_TAG_restrict_type:
        return "";
    case DW_TAG_array_type:
        return "[]";
    case DW_TAG_subroutine_type:
        return "()";
    case DW_TAG_ptr_to_member_type:
        return " ::*";
    default:
        return NULL;
    }
}

static void append(char **text, const char *more)
{
    char *longer = memory_format("%s%s", *text, more);
    free(*text);
    *text = longer;
}

static void append_type(char **text, Dwarf_Die die)
{
    const char *modifiers[MODIFIER_LIMIT];
    size_t count = 0;
    const char *name = "void";
    while (count < MODIFIER_LIMIT && step_to_type(&die)) {
        int tag = dwarf_tag(&die);
        const char *modifier = modifier_of(tag);
        if (!modifier) {
            name = dwarf_diename(&die);
            break;
        }
        /* A parameter's own const is no part of the function's type. */
        modifiers[count] = count == 0 && tag == DW_TAG_const_type ? "" : modifier;
        count++;
    }
    append(text, name ? name : "{unnamed type}");
    while (count > 0)
        append(text, modifiers[--count]);
}

static bool points_to_const(Dwarf_Die this)
{
    bool is_past_pointer = false;
    for (int i = 0; i < MODIFIER_LIMIT && step_to_type(&this); i++) {
        if (is_past_pointer)
            return dwarf_tag(&this) == DW_TAG_const_type;
        is_past_pointer = dwarf_tag(&this) == DW_TAG_pointer_type;
    }
    return false;
}

char *entry_parameters(Dwarf_Die *function)
{
    char *text = memory_copy_text("(");
    bool is_const = false;
    Dwarf_Die child;
    int end = dwarf_child(function, &child);
    for (int i = 0; !end && i < PARAMETER_LIMIT; i++, end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        if (dwarf_hasattr(&child, DW_AT_artificial)) {
            is_const |= points_to_const(child);
            continue;
        }
        append(&text, text[1] ? ", " : "");
        append_type(&text, child);
    }
    append(&text, is_const ? ") const" : ")");
    return text;
}
