/* The name of the function that a debugging entry stands for. */
#include "symbols/debug_info.h"

#include "base/memory.h"
#include "symbols/address_table.h"

#include <dwarf.h>
#include <string.h>

/* Damaged entries may refer to each other in a circle, or nest without end. */
enum {
    REFERENCE_LIMIT = 16,
    DEPTH_LIMIT = 64
};

bool debug_info_is_named_scope(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_module;
}

bool debug_info_is_c(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

static const char *integrated_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* Follows a call to the entry that declares its function, which lies within the function's scopes.
 */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < REFERENCE_LIMIT; i++) {
        Dwarf_Attribute link;
        Dwarf_Die target;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &target))
            break;
        die = target;
    }
    return die;
}

/* Returns where a scope's children are listed in `children`, after their number. */
static uint32_t list_children(struct debug_info *info, Dwarf_Die *scope)
{
    uint32_t *list = map_slot(&info->children_of_scope, (uintptr_t)scope->addr, 0);
    if (*list != MAP_ABSENT)
        return *list;
    *list = (uint32_t)info->children.count;
    VECTOR_PUSH(&info->children, 0);
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        uint64_t address = (uintptr_t)child.addr;
        if (info->children.items[*list] > 0 &&
            address <= info->children.items[info->children.count - 1])
            break;
        VECTOR_PUSH(&info->children, address);
        info->children.items[*list]++;
    }
    return *list;
}

/* Steps from a scope to its child that is or holds the target. Entries have no link upwards, and a
 * scope such as std has thousands of children, so each scope's are listed once. */
static bool step_towards(struct debug_info *info, Dwarf_Die *scope, const Dwarf_Die *target)
{
    uint32_t list = list_children(info, scope);
    const uint64_t *children = &info->children.items[list + 1];
    size_t rank = address_table_rank(children, (size_t)children[-1], sizeof *children,
                                     (uintptr_t)target->addr);
    return rank > 0 && dwarf_die_addr_die(dwarf_cu_getdwarf(target->cu),
                                          (void *)(uintptr_t)children[rank - 1], scope);
}

/* The scope's part of a qualified name, or NULL. */
static const char *scope_name(Dwarf_Die *scope)
{
    int tag = dwarf_tag(scope);
    if (!debug_info_is_named_scope(tag) && tag != DW_TAG_subprogram)
        return NULL;
    const char *name = integrated_string(scope, DW_AT_name);
    if (name || tag == DW_TAG_subprogram)
        return name;
    return tag == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
}

static const char *qualify(struct debug_info *info, Dwarf_Die *declaration, const char *name)
{
    Dwarf_Die scope;
    if (!dwarf_diecu(declaration, &scope, NULL, NULL) || debug_info_is_c(&scope))
        return name;
    char *prefix = memory_copy_text("");
    for (int depth = 0; depth < DEPTH_LIMIT && step_towards(info, &scope, declaration) &&
                        scope.addr != declaration->addr;
         depth++) {
        const char *part = scope_name(&scope);
        char *longer = memory_format("%s%s%s", prefix, part ? part : "", part ? "::" : "");
        free(prefix);
        prefix = longer;
    }
    char *qualified = arena_allocate(&info->arena, strlen(prefix) + strlen(name) + 1);
    stpcpy(stpcpy(qualified, prefix), name);
    free(prefix);
    return qualified;
}

const char *debug_info_function_name(struct debug_info *info, Dwarf_Die *call)
{
    const char *name = integrated_string(call, DW_AT_linkage_name);
    name = name ? name : integrated_string(call, DW_AT_MIPS_linkage_name);
    /* In C a linkage name is an internal alias such as __GI_strlen. */
    if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
        return name;
    name = integrated_string(call, DW_AT_name);
    if (!name)
        return "???";
    Dwarf_Die declaration = declaration_of(*call);
    uint32_t *index = map_slot(&info->qualified_name_of_die, (uintptr_t)declaration.addr, 0);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)info->qualified_names.count;
        VECTOR_PUSH(&info->qualified_names, qualify(info, &declaration, name));
    }
    return info->qualified_names.items[*index];
}
