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
    struct unit_table *table;
    bool is_c;
    range_list calls, functions;
    const char *last_entry; /* damaged sibling links could lead back, again and again */
};

/* Returns LINES_NO_FRAME for a call with no code in the object. */
static uint32_t add_call(struct walk *walk, range_list *ranges, Dwarf_Die *die, uint32_t parent)
{
    struct call_range range = {.frame = (uint32_t)walk->table->frames.count};
    size_t ranges_before = ranges->count;
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
        if (range.start < range.end && object_holds_code(walk->object, range.start))
            VECTOR_PUSH(ranges, range);
    if (ranges->count == ranges_before)
        return LINES_NO_FRAME;
    VECTOR_PUSH(&walk->table->frames,
                (struct table_frame){.entry = dwarf_dieoffset(die), .parent = parent});
    return range.frame;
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

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_LIMIT. */
static void walk_children(struct walk *walk, Dwarf_Die *parent, uint32_t frame, int depth)
{
    Dwarf_Die die;
    if (depth > DEPTH_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        if ((const char *)die.addr <= walk->last_entry)
            return;
        walk->last_entry = die.addr;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine) {
            uint32_t call = add_call(walk, &walk->calls, &die, frame);
            walk_children(walk, &die, call == LINES_NO_FRAME ? frame : call, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            walk_children(walk, &die, frame, depth + 1);
        } else if (may_hold_code(walk, &die, tag)) {
            if (tag == DW_TAG_subprogram)
                add_call(walk, &walk->functions, &die, LINES_NO_FRAME);
            walk_children(walk, &die, LINES_NO_FRAME, depth + 1);
        }
    } while (dwarf_siblingof(&die, &die) == 0);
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

static bool is_skeleton(Dwarf_Die *root)
{
    uint8_t type;
    return dwarf_cu_info(root->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 &&
           type == DW_UT_skeleton;
}

/* With -gsplit-dwarf the entries are in a .dwo file, which libdw finds. */
static Dwarf_Die entries_of(Dwarf_Die *root)
{
    Dwarf_Die split = {0};
    dwarf_cu_info(root->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    return split.addr ? split : *root;
}

void inlines_read(struct object *object, uint64_t unit, struct unit_table *table)
{
    struct debug_info *info = debug_info_of(object);
    Dwarf_Die *root = debug_info_unit(info, unit);
    table->is_transient = !root || is_skeleton(root);
    if (!root)
        return;
    Dwarf_Die entries = entries_of(root);
    struct walk walk = {.object = object, .table = table, .is_c = debug_info_is_c(&entries)};
    walk_children(&walk, &entries, LINES_NO_FRAME, 0);
    flatten(&walk.calls, &table->rows);
    flatten(&walk.functions, &table->functions);
    /* C's names cost little, and a later run would inflate the whole file for one of them. */
    table->is_worth_completing = walk.is_c && info->own.inflated;
}

/* The number is an entry in the file table of the attribute's own unit. */
static const char *attribute_file(struct debug_info *info, Dwarf_Attribute *attribute)
{
    Dwarf_Word entry;
    Dwarf_Die unit;
    if (dwarf_formudata(attribute, &entry) != 0 ||
        !dwarf_cu_die(attribute->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    return debug_info_file(info, &unit, entry);
}

static uint32_t attribute_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word number = 0;
    dwarf_formudata(attribute, &number);
    return (uint32_t)number;
}

void inlines_describe(struct object *object, uint64_t unit, struct unit_table *table,
                      struct table_frame *frame)
{
    struct debug_info *info = debug_info_of(object);
    Dwarf_Die *root = debug_info_unit(info, unit), die;
    if (!root || !dwarf_offdie(dwarf_cu_getdwarf(entries_of(root).cu), frame->entry, &die)) {
        table->is_transient = true;
        frame->name = unit_table_text(table, "???");
        return;
    }
    Dwarf_Attribute attribute;
    /* A real function is named by its symbol. */
    bool is_function = dwarf_tag(&die) == DW_TAG_subprogram;
    frame->name = unit_table_text(table, is_function ? "" : debug_info_function_name(info, &die));
    frame->file = unit_table_text(
        table, attribute_file(info, debug_info_declared_file(info, &die, &attribute)));
    frame->call_file =
        unit_table_text(table, attribute_file(info, dwarf_attr(&die, DW_AT_call_file, &attribute)));
    frame->call_line = attribute_number(dwarf_attr(&die, DW_AT_call_line, &attribute));
    if (is_function)
        frame->line = attribute_number(dwarf_attr_integrate(&die, DW_AT_decl_line, &attribute));
    Dwarf_Addr base, start = 0, end = 0;
    for (ptrdiff_t at = 0; frame->file == NO_TEXT && start >= end &&
                           (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
        continue;
    frame->address = start;
}
