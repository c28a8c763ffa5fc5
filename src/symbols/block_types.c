#include "symbols/block_types.h"

#include "base/memory.h"
#include "symbols/debug_info.h"
#include "symbols/type_entries.h"

enum {
    COUNT_BYTES = 8 /* that new[] puts before objects with a destructor */
};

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
    bool is_doubtful;      /* though the search has ended */
    bool may_have_payload; /* after one such structure */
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

static bool strides_fit(const struct block_evidence *evidence, uint64_t bytes)
{
    return (evidence->user_stride > 1 && evidence->user_stride % bytes == 0) ||
           (evidence->widest_stride > 1 && evidence->widest_stride % bytes == 0);
}

/* `holder` has the type of the elements. */
static void be_certain_of(struct search *search, Dwarf_Die holder)
{
    Dwarf_Die type;
    uint64_t bytes = plain_type(&holder, &type) ? size_of(&type) : 0;
    uint64_t divisor = search->evidence->size_divisor;
    if (!bytes || search->state == CERTAIN)
        return;
    bool fits = divisor % bytes == 0 &&
                (search->evidence->largest == bytes || strides_fit(search->evidence, bytes));
    bool is_open = is_structure(&type) && is_open_ended(&type, fits);
    bool has_count = search->evidence->is_from_array_new && divisor > 2 * bytes &&
                     divisor % bytes == COUNT_BYTES;
    if (is_open || has_count || divisor % bytes == 0)
        *search = (struct search){search->evidence, holder, .state = CERTAIN,
                                  .is_open_ended = is_open, .has_count = has_count && !is_open};
}

static void be_certain(struct search *search, Dwarf_Die *die)
{
    Dwarf_Die pointer, target;
    if (points(die, &pointer, &target))
        be_certain_of(search, pointer);
}

static bool begins_with(Dwarf_Die structure, Dwarf_Die *first)
{
    Dwarf_Die member;
    for (int depth = 0; depth < SCOPE_LIMIT && is_structure(&structure); depth++) {
        int ended = dwarf_child(&structure, &member);
        while (!ended && !dwarf_hasattr(&member, DW_AT_data_member_location))
            ended = dwarf_siblingof(&member, &member);
        if (ended || !plain_type(&member, &structure))
            return false;
        if (structure.addr == first->addr)
            return true;
    }
    return false;
}

/* Counts the structures of the blocks' size that begin with the base, and sets one. */
/* NOLINTNEXTLINE(misc-no-recursion): up to SCOPE_LIMIT. */
static unsigned find_derived(Dwarf_Die *scope, Dwarf_Die *base, uint64_t bytes, Dwarf_Die *derived,
                             unsigned depth)
{
    Dwarf_Die child;
    unsigned count = 0;
    FOR_EACH_CHILD(child, scope) {
        if (is_structure(&child) && size_of(&child) == bytes && begins_with(child, base)) {
            *derived = child;
            count++;
        } else if (dwarf_tag(&child) == DW_TAG_namespace && depth < SCOPE_LIMIT) {
            count += find_derived(&child, base, bytes, derived, depth + 1);
        }
    }
    return count;
}

/* A block that is larger than a pointer's target need not be an array of it. */
static void follow_variable(struct search *search, Dwarf_Die *variable, Dwarf_Die *unit)
{
    const struct block_evidence *evidence = search->evidence;
    Dwarf_Die pointer, target, derived;
    be_certain(search, variable);
    if (search->is_open_ended || !points(variable, &pointer, &target) || !is_structure(&target) ||
        !size_of(&target) || evidence->largest <= size_of(&target) ||
        (search->state == CERTAIN && strides_fit(evidence, size_of(&target))))
        return;
    unsigned count = evidence->size_divisor == evidence->largest
                         ? find_derived(unit, &target, evidence->largest, &derived, 0)
                         : 0;
    if (count)
        *search = (struct search){evidence, derived, .state = count == 1 ? CERTAIN : SEVERAL};
    search->is_doubtful = search->state == CERTAIN;
    search->may_have_payload =
        search->is_doubtful && !count && evidence->user_run_bytes > size_of(&target);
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
            be_certain_of(search, parameter);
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
            follow_variable(search, &variable, &scopes.dies[0]);
        const char *name = dwarf_diename(scope);
        if (name && strcmp(name, "allocate") == 0)
            be_certain(search, scope);
        if (name_starts_with(scope, "make_unique<") && first_template_parameter(scope, &variable) &&
            plain_type(&variable, &target))
            be_certain_of(search, dwarf_tag(&target) == DW_TAG_array_type ? target : variable);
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

void block_type_infer(const struct block_evidence *evidence, struct data_type *type)
{
    struct search search = {.evidence = evidence};
    for (size_t i = 0; i < evidence->call_count && follow_call(&search, evidence->calls[i]); i++)
        continue;
    struct scopes scopes = {.count = 0};
    if (search.state < SEVERAL)
        find_scopes(&scopes, evidence->user);
    for (size_t i = 0; i < scopes.count; i++)
        consider_scope(&search, &scopes.dies[i]);
    if ((search.state != CANDIDATE && search.state != CERTAIN) || search.may_have_payload)
        return;
    data_type_describe(search.holder, type);
    if ((search.state == CANDIDATE || search.is_doubtful) && type->name) {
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
