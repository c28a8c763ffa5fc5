#include "symbols/data_types.h"

#include "base/memory.h"
#include "symbols/debug_info.h"
#include "symbols/type_entries.h"
#include "symbols/variables.h"

#include <sys/param.h>

/* Damaged entries may refer to each other in a circle. */
enum {
    NESTING_LIMIT = 6,
    FIELD_LIMIT = 4096
};

static void add_field(struct data_type *type, struct data_field field)
{
    struct data_field *last =
        type->fields.count ? &type->fields.items[type->fields.count - 1] : NULL;
    if (last && field.offset >= last->offset && field.offset < last->offset + last->bytes) {
        char *joined = memory_format("%s,%s", last->name, field.name);
        free(last->name);
        free(field.name);
        last->name = joined;
        last->bytes = MAX(last->bytes, field.offset + field.bytes - last->offset);
        return;
    }
    VECTOR_PUSH(&type->fields, field);
}

/* The insides of a library's class would mean nothing to its user. */
static bool is_of_library(Dwarf_Die *type)
{
    const char *file = dwarf_decl_file(type);
    return file && strstr(file, "/include/c++/");
}

/* Containers keep the user's values in such a buffer of bytes. */
static void look_into_buffer(Dwarf_Die *type)
{
    Dwarf_Die parameter, value;
    if ((name_starts_with(type, "__aligned_membuf<") ||
         name_starts_with(type, "__aligned_buffer<")) &&
        first_template_parameter(type, &parameter) && plain_type(&parameter, &value))
        *type = value;
}

static bool is_taken_apart(Dwarf_Die *type)
{
    return !is_of_library(type) || name_starts_with(type, "pair<") ||
           name_starts_with(type, "_Impl");
}

/* Whether a plain type is an array, or a std::array; sets the entry whose type is its element. */
static bool is_array(Dwarf_Die *type, Dwarf_Die *holder)
{
    Dwarf_Die member;
    *holder = *type;
    if (is_structure(type) && is_of_library(type) && name_starts_with(type, "array<"))
        FOR_EACH_CHILD(member, type)
            if (dwarf_tag(&member) == DW_TAG_member && plain_type(&member, holder))
                break;
    return dwarf_tag(holder) == DW_TAG_array_type;
}

/* Sets what it is an array of, through all dimensions. */
static bool find_element(Dwarf_Die type, Dwarf_Die *element)
{
    Dwarf_Die holder;
    int dimensions = 0;
    for (*element = type; dimensions < SCOPE_LIMIT && is_array(element, &holder); dimensions++)
        if (!plain_type(&holder, element))
            return false;
    return dimensions;
}

static bool place_member(Dwarf_Die *member, Dwarf_Die *of, struct data_field *field)
{
    Dwarf_Word offset = 0, bits = 0, first_bit = 0;
    field->bytes = size_of(of);
    if (number_of(member, DW_AT_data_bit_offset, &first_bit) &&
        number_of(member, DW_AT_bit_size, &bits)) {
        offset = first_bit / 8;
        field->bytes = (first_bit + bits + 7) / 8 - offset;
    } else if (!number_of(member, DW_AT_data_member_location, &offset)) {
        return false;
    }
    field->offset += offset;
    return true;
}

/* An anonymous union goes by its members. */
static char *name_member(Dwarf_Die *member, Dwarf_Die *of, const char *prefix)
{
    if (dwarf_diename(member))
        return memory_format("%s.%s", prefix, dwarf_diename(member));
    char *name = NULL;
    Dwarf_Die inner;
    FOR_EACH_CHILD(inner, of) {
        if (dwarf_tag(&inner) != DW_TAG_member)
            continue;
        char *longer = memory_format("%s%s%s.%s", name ? name : "", name ? "," : "", prefix,
                                     dwarf_diename(&inner) ? dwarf_diename(&inner) : "{...}");
        free(name);
        name = longer;
    }
    return name ? name : memory_format("%s.{...}", prefix);
}

/* `whole` is the structure itself, as a field. */
/* NOLINTNEXTLINE(misc-no-recursion): up to NESTING_LIMIT. */
static void add_fields(struct data_type *type, Dwarf_Die *structure, struct data_field whole,
                       unsigned depth)
{
    Dwarf_Die member, of, element;
    FOR_EACH_CHILD(member, structure) {
        bool inherits = dwarf_tag(&member) == DW_TAG_inheritance;
        struct data_field field = whole;
        if ((!inherits && dwarf_tag(&member) != DW_TAG_member) || !plain_type(&member, &of) ||
            type->fields.count == FIELD_LIMIT || !place_member(&member, &of, &field))
            continue;
        look_into_buffer(&of);
        bool repeats = !whole.period && find_element(of, &element) && size_of(&element) &&
                       size_of(&element) < field.bytes;
        Dwarf_Die *inner = repeats ? &element : &of;
        if (!is_structure(inner) || depth == NESTING_LIMIT ||
            (!inherits && !is_taken_apart(inner))) {
            field.name = name_member(&member, &of, whole.name);
            add_field(type, field);
            continue;
        }
        const char *own = dwarf_diename(&member);
        field.name = memory_format("%s%s%s%s", whole.name, own ? "." : "", own ? own : "",
                                   repeats ? "[]" : "");
        if (repeats) {
            field.period = size_of(inner);
            field.reach = field.bytes - field.period;
        }
        add_fields(type, inner, field, depth + 1);
        free(field.name);
    }
}

static int compare_offsets(const void *left, const void *right)
{
    const struct data_field *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

void data_type_describe(Dwarf_Die holder, struct data_type *type)
{
    Dwarf_Die plain = holder, named;
    for (int i = 0; i < SCOPE_LIMIT && (is_structure(&holder) || plain_type(&holder, &plain));
         i++) {
        if (is_array(&plain, &named)) {
            holder = named;
            continue;
        }
        const char *name = dwarf_diename(&plain);
        if (!name && own_type(&holder, &named))
            name = dwarf_diename(&named);
        if (!name && dwarf_tag(&plain) == DW_TAG_pointer_type)
            name = "pointer";
        type->name = memory_copy_text(name ? name : "{unnamed type}");
        type->bytes = size_of(&plain);
        if (is_structure(&plain))
            add_fields(type, &plain, (struct data_field){.name = ""}, 0);
        if (type->fields.count)
            qsort(type->fields.items, type->fields.count, sizeof(struct data_field),
                  compare_offsets);
        return;
    }
}

void data_type_free(struct data_type *type)
{
    for (size_t i = 0; i < type->fields.count; i++)
        free(type->fields.items[i].name);
    VECTOR_FREE(&type->fields);
    free(type->name);
    *type = (struct data_type){0};
}

static bool fixed_address(Dwarf_Die *variable, uint64_t *address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    size_t count;
    Dwarf_Addr found = 0;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) != 0)
        return false;
    bool is_thread_local = count == 2 && (operations[1].atom == DW_OP_form_tls_address ||
                                          operations[1].atom == DW_OP_GNU_push_tls_address);
    if (count != 1U + is_thread_local)
        return false;
    if (operations->atom == DW_OP_addr || operations->atom == DW_OP_const4u ||
        operations->atom == DW_OP_const8u)
        found = operations->number;
    else if (dwarf_getlocation_attr(&location, operations, &indexed) != 0 ||
             (operations->atom == DW_OP_addrx ? dwarf_formaddr(&indexed, &found)
                                              : dwarf_formudata(&indexed, &found)) != 0)
        return false;
    *address = found + (is_thread_local ? OBJECT_THREAD_LOCAL : 0);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): up to SCOPE_LIMIT. */
static void index_variables(struct debug_info *info, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die child;
    uint64_t address;
    FOR_EACH_CHILD(child, scope) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable && fixed_address(&child, &address)) {
            *map_slot(&info->variable_at, address, 0) = (uint32_t)info->variables.count;
            VECTOR_PUSH(&info->variables, child);
        } else if (depth < SCOPE_LIMIT && (tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
                                           tag == DW_TAG_lexical_block)) {
            index_variables(info, &child, depth + 1);
        }
    }
}

void data_type_of_variable(struct object *object, uint64_t address, struct data_type *type)
{
    struct debug_info *info = debug_info_of(object);
    if (!info->own.dwarf)
        return;
    Dwarf_Die unit, split;
    uint8_t kind;
    for (Dwarf_CU *at = NULL;
         !info->has_variables &&
         dwarf_get_units(info->own.dwarf, at, &at, NULL, &kind, &unit, &split) == 0;)
        index_variables(info, kind == DW_UT_skeleton && split.addr ? &split : &unit, 0);
    info->has_variables = true;
    uint32_t index = map_get(&info->variable_at, address, 0);
    if (index == MAP_ABSENT)
        return;
    Dwarf_Die *variable = &info->variables.items[index];
    Dwarf_Attribute file;
    Dwarf_Word line = 0;
    /* dwarf_decl_file does not know clang's file 0. */
    if (number_of(variable, DW_AT_decl_line, &line))
        type->declared = (struct source_line){
            debug_info_attribute_file(info, NULL, debug_info_declared_file(info, variable, &file)),
            (uint32_t)line};
    data_type_describe(*variable, type);
}
