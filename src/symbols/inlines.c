/* Flattens the nested inlined calls of a unit into rows that give the innermost call. Names are
 * looked up only for the calls that ran. */
#include "symbols/debug_info.h"

#include "symbols/address_table.h"

#include <dwarf.h>
#include <sys/param.h>

enum {
    DEPTH_LIMIT = 512 /* of entries within entries; keeps damaged data from exhausting the stack */
};

struct call_range {
    uint64_t start, end;
    uint32_t frame;
};

typedef VECTOR(struct call_range) range_list; /* a call's come before those of the calls in it */

struct walk {
    struct object *object;
    struct unit *unit;
    struct unit_table *table;
    bool is_c;
    range_list calls, functions;
    const char *unit_end;
    const char *last_entry; /* damaged sibling links could lead back, again and again */
};

/* Visits the stretches of an entry's code: start with a zeroed struct. */
struct stretch {
    ptrdiff_t next;
    Dwarf_Addr base, start, end;
};

static bool next_stretch(const struct object *object, struct unit *unit, Dwarf_Die *die,
                         struct stretch *at)
{
    while ((at->next = dwarf_ranges(die, at->next, &at->base, &at->start, &at->end)) > 0) {
        Dwarf_Addr base;
        if (unit->is_packaged && at->base == 0 && dwarf_hasattr(die, DW_AT_ranges) &&
            dwarf_lowpc(&unit->die, &base) == 0) {
            at->start += base;
            at->end += base;
        }
        if (at->start < at->end && object_holds_code(object, at->start))
            return true;
    }
    return false;
}

/* Returns LINES_NO_FRAME for a call with no code in the object. */
static uint32_t add_call(struct walk *walk, range_list *ranges, Dwarf_Die *die, uint32_t parent)
{
    uint32_t frame = (uint32_t)walk->table->frames.count;
    size_t ranges_before = ranges->count;
    for (struct stretch at = {0}; next_stretch(walk->object, walk->unit, die, &at);)
        VECTOR_PUSH(ranges, (struct call_range){at.start, at.end, frame});
    if (ranges->count == ranges_before)
        return LINES_NO_FRAME;
    VECTOR_PUSH(&walk->table->frames,
                (struct table_frame){.entry = dwarf_dieoffset(die), .parent = parent});
    return frame;
}

/* Whether code may lie within an entry that is not part of a function's body. */
static bool may_hold_code(const struct walk *walk, Dwarf_Die *die, int tag)
{
    if (tag != DW_TAG_subprogram)
        return !walk->is_c && debug_info_is_named_scope(tag);
    Dwarf_Addr start;
    if (dwarf_hasattr(die, DW_AT_low_pc) && dwarf_lowpc(die, &start) == 0)
        return object_holds_code(walk->object, start);
    return !dwarf_hasattr(die, DW_AT_declaration);
}

/* Steps to an entry's sibling, or else sets `end` to the zero that ends their list, if that is
 * known. LLVM writes no sibling links, so libdw would read the entry's children again, and each
 * entry as many times as it is deep. `end` comes with the zero after those, if they were walked. */
static bool next_sibling(const struct walk *walk, Dwarf_Die *die, char **end)
{
    Dwarf_Die next = {.cu = die->cu};
    bool found;
    if (*end && (uintptr_t)*end + 1 < (uintptr_t)walk->unit_end && **end == 0) {
        next.addr = *end + 1;
        found = (*end)[1] != 0;
    } else {
        int status = dwarf_siblingof(die, &next);
        next.addr = status < 0 ? NULL : next.addr;
        found = status == 0;
    }
    *die = next;
    *end = next.addr;
    return found;
}

/* Returns the zero after the last child, or NULL. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_LIMIT. */
static char *walk_children(struct walk *walk, Dwarf_Die *parent, uint32_t frame, int depth)
{
    Dwarf_Die die;
    char *end;
    if (depth > DEPTH_LIMIT || dwarf_child(parent, &die) != 0)
        return NULL;
    do {
        if ((const char *)die.addr <= walk->last_entry)
            return NULL;
        walk->last_entry = die.addr;
        end = NULL;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine) {
            uint32_t call = add_call(walk, &walk->calls, &die, frame);
            end = walk_children(walk, &die, call == LINES_NO_FRAME ? frame : call, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            end = walk_children(walk, &die, frame, depth + 1);
        } else if (may_hold_code(walk, &die, tag)) {
            if (tag == DW_TAG_subprogram)
                add_call(walk, &walk->functions, &die, LINES_NO_FRAME);
            end = walk_children(walk, &die, LINES_NO_FRAME, depth + 1);
        }
    } while (next_sibling(walk, &die, &end));
    return end;
}

/* NULL if the unit claims to be longer than its section. */
static const char *end_of_unit(Dwarf_Die *root)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(root->cu);
    Dwarf_Off offset = dwarf_dieoffset(root), next;
    if (dwarf_next_unit(dwarf, offset - dwarf_cuoffset(root), &next, NULL, NULL, NULL, NULL, NULL,
                        NULL, NULL) != 0 ||
        !dwarf_offdie(dwarf, next - 1, &(Dwarf_Die){0}))
        return NULL;
    return (const char *)root->addr + (next - offset);
}

/* A range may end before the last one that was closed. */
static void add_row(row_list *rows, uint64_t address, uint32_t frame)
{
    address = MAX(address, rows->items[rows->count - 1].address);
    unit_table_add_row(rows, (struct address_row){.address = address, .index = frame});
}

/* Sweeps over the ranges in address order, with a stack of those that are open. An inner call has
 * a higher index than the calls around it, and the stack is kept in that order, because an outer
 * call's code may be listed in pieces that an inner range spans. */
static void flatten(range_list *ranges, row_list *rows)
{
    ADDRESS_TABLE_SORT(ranges);
    VECTOR(struct call_range) open = {0};
    for (size_t i = 0; i <= ranges->count; i++) {
        uint64_t start = i < ranges->count ? ranges->items[i].start : UINT64_MAX;
        while (open.count > 0 && open.items[open.count - 1].end <= start) {
            uint64_t end = open.items[--open.count].end;
            add_row(rows, end, open.count ? open.items[open.count - 1].frame : LINES_NO_FRAME);
        }
        if (i == ranges->count)
            break;
        struct call_range range = ranges->items[i];
        VECTOR_PUSH(&open, range);
        size_t place = open.count - 1;
        for (; place > 0 && open.count - place < DEPTH_LIMIT &&
               open.items[place - 1].frame > range.frame;
             place--)
            open.items[place] = open.items[place - 1];
        open.items[place] = range;
        add_row(rows, start, open.items[open.count - 1].frame);
    }
    VECTOR_FREE(&open);
    VECTOR_FREE(ranges);
}

void inlines_read(struct object *object, uint64_t index, struct unit_table *table)
{
    struct unit *unit = debug_info_entries(object, index);
    table->is_transient = !unit || unit->is_split;
    if (!unit)
        return;
    struct walk walk = {object, unit, table, .is_c = debug_info_is_c(&unit->entries),
                        .unit_end = end_of_unit(&unit->entries)};
    walk_children(&walk, &unit->entries, LINES_NO_FRAME, 0);
    flatten(&walk.calls, &table->rows);
    flatten(&walk.functions, &table->functions);
    /* C's names cost little, and a later run would inflate the whole file for one of them. */
    table->is_worth_completing = walk.is_c && object->debug_info->own.inflated;
}

static uint32_t attribute_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word number = 0;
    dwarf_formudata(attribute, &number);
    return (uint32_t)number;
}

void inlines_describe(struct object *object, uint64_t index, struct unit_table *table,
                      struct table_frame *frame)
{
    struct unit *unit = debug_info_entries(object, index);
    struct debug_info *info = object->debug_info;
    Dwarf_Die die;
    if (!unit || !dwarf_offdie(dwarf_cu_getdwarf(unit->entries.cu), frame->entry, &die)) {
        table->is_transient = true;
        frame->name = unit_table_text(table, "???");
        return;
    }
    Dwarf_Attribute attribute;
    /* A real function is named by its symbol. */
    bool is_function = dwarf_tag(&die) == DW_TAG_subprogram;
    frame->name = unit_table_text(table, is_function ? "" : debug_info_function_name(info, &die));
    frame->file = unit_table_text(
        table,
        debug_info_attribute_file(info, unit, debug_info_declared_file(info, &die, &attribute)));
    frame->call_file = unit_table_text(
        table,
        debug_info_attribute_file(info, unit, dwarf_attr(&die, DW_AT_call_file, &attribute)));
    frame->call_line = attribute_number(dwarf_attr(&die, DW_AT_call_line, &attribute));
    if (is_function)
        frame->line = attribute_number(dwarf_attr_integrate(&die, DW_AT_decl_line, &attribute));
    struct stretch first = {0};
    if (frame->file == NO_TEXT && next_stretch(object, unit, &die, &first))
        frame->address = first.start;
}
