#include "symbols/data_types.h"

#include "base/memory.h"
#include "symbols/debug_info.h"

#include <dwarf.h>
#include <string.h>
#include <sys/param.h>

/* Damaged entries may refer to each other in a circle. */
enum {
    NESTING_LIMIT = 4,
    FIELD_LIMIT = 4096,
    SCOPE_LIMIT = 64,
    COUNT_BYTES = 8 /* that new[] puts before objects with a destructor */
};

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (int child##_ended = dwarf_child(parent, &(child)); !child##_ended;                        \
         child##_ended = dwarf_siblingof(&(child), &(child)))

static bool own_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) != NULL;
}

/* Without typedefs and qualifiers. */
static bool plain_type(Dwarf_Die *die, Dwarf_Die *type)
{
    return own_type(die, type) && dwarf_peel_type(type, type) == 0;
}

static bool is_structure(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word bytes = 0;
    return dwarf_aggregate_size(type, &bytes) == 0 ? bytes : 0;
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number) == 0;
}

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

/* Whether a plain type is an array, or a std::array; sets the entry whose type is its element. */
static bool is_array(Dwarf_Die *type, Dwarf_Die *holder)
{
    Dwarf_Die member;
    *holder = *type;
    if (is_structure(type) && is_of_library(type) && dwarf_diename(type) &&
        strncmp(dwarf_diename(type), "array<", strlen("array<")) == 0)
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
        bool repeats = !whole.period && find_element(of, &element) && size_of(&element) &&
                       size_of(&element) < field.bytes;
        Dwarf_Die *inner = repeats ? &element : &of;
        if (!is_structure(inner) || depth == NESTING_LIMIT || (!inherits && is_of_library(inner))) {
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

/* Describes what a variable is or a pointer leads to, or its elements. */
static void describe(Dwarf_Die holder, struct data_type *type)
{
    Dwarf_Die plain, named;
    for (int i = 0; i < SCOPE_LIMIT && plain_type(&holder, &plain); i++) {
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
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return false;
    if (operations->atom == DW_OP_addr)
        found = operations->number;
    else if (operations->atom != DW_OP_addrx ||
             dwarf_getlocation_attr(&location, operations, &indexed) != 0 ||
             dwarf_formaddr(&indexed, &found) != 0)
        return false;
    *address = found;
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
    describe(*variable, type);
}

/* The unit, then each scope that holds an address, down to the innermost. */
struct scopes {
    Dwarf_Die dies[SCOPE_LIMIT];
    size_t count;
};

/* NOLINTNEXTLINE(misc-no-recursion): up to SCOPE_LIMIT. */
static bool descend(struct scopes *scopes, Dwarf_Die *scope, uint64_t address, unsigned depth)
{
    Dwarf_Die child;
    FOR_EACH_CHILD(child, scope) {
        int tag = dwarf_tag(&child);
        bool holds = (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
                      tag == DW_TAG_lexical_block) &&
                     dwarf_haspc(&child, address) == 1;
        if (depth + 1 == SCOPE_LIMIT || (!holds && tag != DW_TAG_namespace))
            continue;
        if (holds)
            scopes->dies[scopes->count++] = child;
        if (descend(scopes, &child, address, depth + 1) || holds)
            return true;
    }
    return false;
}

static void find_scopes(struct scopes *scopes, struct code_place place)
{
    scopes->count = 0;
    struct debug_info *info = place.object ? debug_info_of(place.object) : NULL;
    for (size_t i = 0; info && i < info->spans.count && !scopes->count; i++) {
        const struct unit_span *span = &info->spans.items[i];
        struct unit *unit = place.address >= span->start && place.address < span->end
                                ? debug_info_entries(place.object, span->unit)
                                : NULL;
        if (unit) {
            scopes->dies[scopes->count++] = unit->entries;
            descend(scopes, &unit->entries, place.address, 0);
        }
    }
}

/* Whether the entry's type is a pointer to something; sets that pointer type, and its target. */
static bool points(Dwarf_Die *die, Dwarf_Die *pointer, Dwarf_Die *target)
{
    return plain_type(die, pointer) &&
           (dwarf_tag(pointer) == DW_TAG_pointer_type ||
            dwarf_tag(pointer) == DW_TAG_reference_type) &&
           plain_type(pointer, target);
}

struct search {
    const struct block_evidence *evidence;
    Dwarf_Die holder; /* of the type that has been found */
    const char *name; /* of the first candidate */
    enum {
        NOTHING,
        CANDIDATE,
        SEVERAL,
        CERTAIN
    } state;
    bool is_open_ended, has_count;
};

static void consider(struct search *search, Dwarf_Die *die)
{
    const struct block_evidence *evidence = search->evidence;
    Dwarf_Die pointer, target;
    if (search->state >= SEVERAL || !points(die, &pointer, &target) || !is_structure(&target))
        return;
    uint64_t bytes = size_of(&target);
    if (!bytes || evidence->size_divisor % bytes ||
        bytes != (evidence->user_stride ? evidence->user_stride : evidence->size_divisor))
        return;
    const char *name = dwarf_diename(&target) ? dwarf_diename(&target) : "";
    search->state = search->state && strcmp(name, search->name) != 0 ? SEVERAL : CANDIDATE;
    search->name = name;
    search->holder = pointer;
}

/* A scope's variables, and the members of what they are or point to. */
static void consider_scope(struct search *search, Dwarf_Die *scope)
{
    Dwarf_Die child, pointer, target, member;
    consider(search, scope);
    FOR_EACH_CHILD(child, scope) {
        if (dwarf_tag(&child) != DW_TAG_variable && dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        consider(search, &child);
        if ((points(&child, &pointer, &target) || plain_type(&child, &target)) &&
            is_structure(&target))
            FOR_EACH_CHILD(member, &target)
                if (dwarf_tag(&member) == DW_TAG_member)
                    consider(search, &member);
    }
}

/* Whether a structure's last member is an array that goes on to the end of its block. Older
 * code gives that one element, which shows only where the structure's size does not fit. */
static bool is_open_ended(Dwarf_Die *type, bool fits)
{
    Dwarf_Die member, of, element;
    bool is_open = false;
    FOR_EACH_CHILD(member, type)
        if (dwarf_tag(&member) == DW_TAG_member && plain_type(&member, &of))
            is_open = dwarf_tag(&of) == DW_TAG_array_type && plain_type(&of, &element) &&
                      size_of(&of) <= (fits ? 0 : size_of(&element));
    return is_open;
}

/* `holder` has the type of the elements. */
static void be_certain_of(struct search *search, Dwarf_Die holder, bool may_have_count)
{
    Dwarf_Die type;
    uint64_t bytes = plain_type(&holder, &type) ? size_of(&type) : 0;
    uint64_t divisor = search->evidence->size_divisor;
    if (!bytes || search->state == CERTAIN)
        return;
    bool is_open = is_structure(&type) && is_open_ended(&type, divisor % bytes == 0);
    bool has_count = may_have_count && divisor > 2 * bytes && divisor % bytes == COUNT_BYTES;
    if (is_open || has_count || divisor % bytes == 0)
        *search = (struct search){search->evidence, holder, .state = CERTAIN,
                                  .is_open_ended = is_open, .has_count = has_count && !is_open};
}

static void be_certain(struct search *search, Dwarf_Die *die, bool may_have_count)
{
    Dwarf_Die pointer, target;
    if (points(die, &pointer, &target))
        be_certain_of(search, pointer, may_have_count);
}

/* Rust's containers allocate bytes, in functions that are generic over the element. Returns whether
 * the scope is of its library. */
static bool follow_rust(struct search *search, Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    Dwarf_Die declaration = *scope, parameter;
    if (dwarf_tag(scope) == DW_TAG_lexical_block)
        return true;
    const char *file = dwarf_decl_file(scope);
    if (!file || strncmp(file, "/rustc/", strlen("/rustc/")) != 0)
        return false;
    dwarf_formref_die(dwarf_attr(scope, DW_AT_abstract_origin, &attribute), &declaration);
    FOR_EACH_CHILD(parameter, &declaration)
        if (dwarf_tag(&parameter) == DW_TAG_template_type_parameter && dwarf_diename(&parameter) &&
            strcmp(dwarf_diename(&parameter), "T") == 0 && strstr(file, "/alloc/src/"))
            be_certain_of(search, parameter, false);
    return search->state != CERTAIN;
}

/* The only variable that the scope declares on a line. */
static bool declared_on(Dwarf_Die *scope, Dwarf_Word line, Dwarf_Die *variable)
{
    Dwarf_Die child;
    Dwarf_Word own;
    unsigned count = 0;
    FOR_EACH_CHILD(child, scope)
        if (dwarf_tag(&child) == DW_TAG_variable && number_of(&child, DW_AT_decl_line, &own) &&
            own == line && !count++)
            *variable = child;
    return count == 1;
}

/* Returns whether the block went on to the caller without a type, as from a wrapper of malloc. */
static bool follow_call(struct search *search, struct code_place call)
{
    struct scopes scopes;
    find_scopes(&scopes, call);
    Dwarf_Word line = scopes.count ? lines_find(call.object, call.address).line : 0;
    for (size_t i = scopes.count; i-- > 1;) {
        Dwarf_Die *scope = &scopes.dies[i], variable, pointer, target;
        if (dwarf_srclang(&scopes.dies[0]) == DW_LANG_Rust) {
            if (follow_rust(search, scope))
                continue;
            return false;
        }
        if (declared_on(scope, line, &variable))
            be_certain(search, &variable, !debug_info_is_c(&scopes.dies[0]));
        const char *name = dwarf_diename(scope);
        if (name && strcmp(name, "allocate") == 0)
            be_certain(search, scope, false);
        if (search->state == CERTAIN)
            return false;
        consider_scope(search, scope);
        if (dwarf_tag(scope) == DW_TAG_lexical_block)
            continue;
        if (!plain_type(scope, &pointer) || dwarf_tag(&pointer) != DW_TAG_pointer_type ||
            plain_type(&pointer, &target)) {
            consider_scope(search, &scopes.dies[0]);
            return false;
        }
        number_of(scope, DW_AT_call_line, &line);
    }
    return scopes.count > 1;
}

void data_type_of_blocks(const struct block_evidence *evidence, struct data_type *type)
{
    struct search search = {.evidence = evidence};
    for (size_t i = 0; i < evidence->call_count && follow_call(&search, evidence->calls[i]); i++)
        continue;
    struct scopes scopes = {.count = 0};
    if (search.state < SEVERAL)
        find_scopes(&scopes, evidence->user);
    for (size_t i = 0; i < scopes.count; i++)
        consider_scope(&search, &scopes.dies[i]);
    if (search.state != CANDIDATE && search.state != CERTAIN)
        return;
    describe(search.holder, type);
    if (search.state == CANDIDATE && type->name) {
        char *marked = memory_format("%s (guessed)", type->name);
        free(type->name);
        type->name = marked;
    }
    type->whole_bytes = evidence->largest;
    type->first_offset = search.has_count ? COUNT_BYTES : 0;
    if (search.is_open_ended && type->fields.count) {
        struct data_field *last = &type->fields.items[type->fields.count - 1];
        type->bytes = evidence->largest > last->offset ? evidence->largest : type->bytes;
        last->bytes = type->bytes - last->offset;
    }
}
