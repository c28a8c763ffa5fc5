/* The name of the function that a debugging entry stands for. */
#include "symbols/debug_info.h"

#include "base/hash_index.h"
#include "base/memory.h"
#include "symbols/address_table.h"
#include "symbols/entry_types.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* In overloads_in_scope, where other values are the hash of a name's only parameter list. */
#define OVERLOADED (MAP_ABSENT - 1)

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

/* Finds the namespace, class, function or unit in which an entry is declared. */
static bool find_scope(struct debug_info *info, Dwarf_Die *entry, Dwarf_Die *scope)
{
    if (!dwarf_diecu(entry, scope, NULL, NULL) || scope->addr == entry->addr)
        return false;
    Dwarf_Die at = *scope;
    for (int depth = 0;
         depth < DEPTH_LIMIT && step_towards(info, &at, entry) && at.addr != entry->addr; depth++)
        if (debug_info_is_named_scope(dwarf_tag(&at)) || dwarf_tag(&at) == DW_TAG_subprogram)
            *scope = at;
    return true;
}

/* A class without a name. Those of one kind and file are numbered together. */
struct unnamed_class {
    const void *entry;
    uint64_t series, position;
};

typedef VECTOR(struct unnamed_class) class_list;

static bool is_unnamed_class(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return debug_info_is_named_scope(tag) && tag != DW_TAG_namespace && !dwarf_diename(die);
}

static bool is_lambda(Dwarf_Die *class)
{
    Dwarf_Die member;
    for (int end = dwarf_child(class, &member); !end; end = dwarf_siblingof(&member, &member)) {
        const char *name = dwarf_diename(&member);
        if (name && strncmp(name, "operator()", strlen("operator()")) == 0)
            return true;
    }
    return false;
}

static uint32_t number_in(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return (uint32_t)number;
}

/* A function with a linkage name has its parameters in that. */
static void note_function(struct debug_info *info, Dwarf_Die *scope, Dwarf_Die *function)
{
    const char *name = dwarf_hasattr(function, DW_AT_name) ? dwarf_diename(function) : NULL;
    if (!name || dwarf_hasattr(function, DW_AT_linkage_name))
        return;
    char *parameters = entry_parameters(function);
    uint32_t hash = (uint32_t)hash_bytes(parameters, strlen(parameters)) / 2;
    free(parameters);
    uint32_t *seen =
        map_slot(&info->overloads_in_scope, (uintptr_t)scope->addr, hash_bytes(name, strlen(name)));
    *seen = *seen == MAP_ABSENT || *seen == hash ? hash : OVERLOADED;
}

/* Lists the unnamed classes of a scope and of its blocks, and notes its functions. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_LIMIT. */
static void survey_block(struct debug_info *info, Dwarf_Die *block, class_list *classes, int depth)
{
    uint32_t list = list_children(info, block);
    for (size_t i = 1; depth < DEPTH_LIMIT && i <= info->children.items[list]; i++) {
        Dwarf_Die child;
        if (!dwarf_die_addr_die(dwarf_cu_getdwarf(block->cu),
                                (void *)(uintptr_t)info->children.items[list + i], &child))
            continue;
        if (dwarf_tag(&child) == DW_TAG_lexical_block) {
            survey_block(info, &child, classes, depth + 1);
        } else if (is_unnamed_class(&child)) {
            VECTOR_PUSH(classes,
                        (struct unnamed_class){child.addr,
                                               2 * (uint64_t)number_in(&child, DW_AT_decl_file) +
                                                   is_lambda(&child),
                                               (uint64_t)number_in(&child, DW_AT_decl_line) << 32 |
                                                   number_in(&child, DW_AT_decl_column)});
        } else if (dwarf_tag(&child) == DW_TAG_subprogram) {
            note_function(info, block, &child);
        }
    }
}

static int compare_classes(const void *left, const void *right)
{
    const struct unnamed_class *a = left, *b = right;
    if (a->series != b->series)
        return a->series < b->series ? -1 : 1;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return (uintptr_t)a->entry < (uintptr_t)b->entry ? -1 : a->entry != b->entry;
}

/* Works out, once for a scope, what tells its entries of one name apart. */
static void survey(struct debug_info *info, Dwarf_Die *scope)
{
    uint32_t *surveyed = map_slot(&info->overloads_in_scope, (uintptr_t)scope->addr, 0);
    if (*surveyed != MAP_ABSENT)
        return;
    *surveyed = 0;
    class_list classes = {0};
    survey_block(info, scope, &classes, 0);
    if (classes.count > 0)
        qsort(classes.items, classes.count, sizeof *classes.items, compare_classes);
    uint32_t ordinal = 0;
    for (size_t i = 0; i < classes.count; i++) {
        ordinal = i > 0 && classes.items[i].series == classes.items[i - 1].series ? ordinal + 1 : 1;
        *map_slot(&info->ordinal_of_class, (uintptr_t)classes.items[i].entry, 0) = ordinal;
    }
    VECTOR_FREE(&classes);
}

/* An entry's own part of a qualified name, to be freed. */
static char *name_in_scope(struct debug_info *info, Dwarf_Die *entry, Dwarf_Die *scope)
{
    const char *name = integrated_string(entry, DW_AT_name);
    if (is_unnamed_class(entry)) {
        survey(info, scope);
        uint32_t ordinal = map_get(&info->ordinal_of_class, (uintptr_t)entry->addr, 0);
        return memory_format("{%s#%u}", is_lambda(entry) ? "lambda" : "unnamed type",
                             ordinal == MAP_ABSENT ? 1 : ordinal);
    }
    if (!name)
        return memory_copy_text(dwarf_tag(entry) == DW_TAG_namespace ? "(anonymous namespace)"
                                                                     : "???");
    if (dwarf_tag(entry) != DW_TAG_subprogram)
        return memory_copy_text(name);
    survey(info, scope);
    uint32_t seen =
        map_get(&info->overloads_in_scope, (uintptr_t)scope->addr, hash_bytes(name, strlen(name)));
    char *parameters = seen == OVERLOADED ? entry_parameters(entry) : NULL;
    char *whole = memory_format("%s%s", name, parameters ? parameters : "");
    free(parameters);
    return whole;
}

static const char *qualify(struct debug_info *info, Dwarf_Die entry, const char *name)
{
    Dwarf_Die scope;
    if (!dwarf_diecu(&entry, &scope, NULL, NULL) || debug_info_is_c(&scope))
        return name;
    char *text = NULL;
    for (int depth = 0; depth < DEPTH_LIMIT && find_scope(info, &entry, &scope); depth++) {
        char *part = name_in_scope(info, &entry, &scope);
        char *longer = memory_format("%s%s%s", part, text ? "::" : "", text ? text : "");
        free(part);
        free(text);
        text = longer;
        entry = declaration_of(scope);
    }
    if (!text)
        return name;
    size_t size = strlen(text) + 1;
    const char *qualified = memcpy(arena_allocate(&info->arena, size), text, size);
    free(text);
    return qualified;
}

Dwarf_Attribute *debug_info_declared_file(struct debug_info *info, Dwarf_Die *call,
                                          Dwarf_Attribute *result)
{
    if (dwarf_attr_integrate(call, DW_AT_decl_file, result))
        return result;
    /* GCC gives a lambda's file to its class alone. */
    Dwarf_Die declaration = declaration_of(*call), scope;
    return find_scope(info, &declaration, &scope) && is_unnamed_class(&scope)
               ? dwarf_attr(&scope, DW_AT_decl_file, result)
               : NULL;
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
        VECTOR_PUSH(&info->qualified_names, qualify(info, declaration, name));
    }
    return info->qualified_names.items[*index];
}
