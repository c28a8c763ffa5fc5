/* Flattens the nested inlined calls of a unit into rows that give the innermost call. Names are
 * looked up only for the calls that ran. */
#include "symbols/debug_info.h"

#include "symbols/address_table.h"

#include <dwarf.h>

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
    bool is_c;
    range_list calls, functions;
    const char *last_entry; /* damaged sibling links could lead back, again and again */
};

/* Returns LINES_NO_FRAME for a call with no code in the object. */
static uint32_t add_call(struct walk *walk, range_list *ranges, Dwarf_Die *die, uint32_t parent)
{
    struct debug_info *info = walk->object->debug_info;
    struct call_range range = {.frame = (uint32_t)info->calls.count};
    size_t ranges_before = ranges->count;
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
        if (range.start < range.end && object_holds_code(walk->object, range.start))
            VECTOR_PUSH(ranges, range);
    if (ranges->count == ranges_before)
        return LINES_NO_FRAME;
    VECTOR_PUSH(&info->calls, (struct inlined_call){*die, parent});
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

static void add_row(row_table *rows, uint64_t address, uint32_t frame)
{
    struct address_row *last = &rows->items[rows->count - 1];
    if (address <= last->address)
        last->frame = frame;
    else
        VECTOR_PUSH(rows, (struct address_row){.address = address, .frame = frame});
}

/* Sweeps over the ranges in address order, with a stack of those that are open. An inner call has
 * a higher index than the calls around it, and the stack is kept in that order, because an outer
 * call's code may be listed in pieces that an inner range spans. */
static void flatten(range_list *ranges, row_table *rows)
{
    VECTOR_PUSH(rows, (struct address_row){.frame = LINES_NO_FRAME});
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

static void read_frames(struct object *object, struct unit *unit)
{
    /* With -gsplit-dwarf the entries are in a .dwo file, which libdw finds. */
    Dwarf_Die split;
    uint8_t type;
    bool is_split = dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr;
    Dwarf_Die *root = is_split ? &split : &unit->die;
    struct walk walk = {.object = object, .is_c = debug_info_is_c(root)};
    walk_children(&walk, root, LINES_NO_FRAME, 0);
    flatten(&walk.calls, &unit->rows[ROWS_OF_FRAMES]);
    flatten(&walk.functions, &unit->rows[ROWS_OF_FUNCTIONS]);
}

uint32_t lines_find_inlined(struct object *object, uint64_t address)
{
    const struct address_row *row =
        debug_info_find_row(object, ROWS_OF_FRAMES, read_frames, address);
    return row ? row->frame : LINES_NO_FRAME;
}

/* The number is an entry in the file table of the attribute's own unit. */
static uint32_t attribute_file(struct debug_info *info, Dwarf_Attribute *attribute)
{
    Dwarf_Word entry;
    Dwarf_Die unit;
    if (dwarf_formudata(attribute, &entry) != 0 ||
        !dwarf_cu_die(attribute->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        return LINES_NO_FILE;
    return debug_info_file(info, &unit, entry);
}

struct inlined_frame lines_inlined_frame(struct object *object, uint32_t frame)
{
    struct debug_info *info = debug_info_of(object);
    struct inlined_call *call = &info->calls.items[frame];
    Dwarf_Attribute attribute;
    Dwarf_Word line = 0;
    dwarf_formudata(dwarf_attr(&call->die, DW_AT_call_line, &attribute), &line);
    struct inlined_frame found = {.name = debug_info_function_name(info, &call->die),
                                  .call.line = (uint32_t)line,
                                  .parent = call->parent};
    found.file = attribute_file(info, debug_info_declared_file(info, &call->die, &attribute));
    found.call.file = attribute_file(info, dwarf_attr(&call->die, DW_AT_call_file, &attribute));
    return found;
}

struct source_line lines_find_definition(struct object *object, uint64_t start)
{
    struct source_line first = lines_find(object, start), defined = {0};
    const struct address_row *row =
        debug_info_find_row(object, ROWS_OF_FUNCTIONS, read_frames, start);
    if (row && row->frame != LINES_NO_FRAME) {
        struct debug_info *info = object->debug_info;
        Dwarf_Die *function = &info->calls.items[row->frame].die;
        Dwarf_Attribute attribute;
        int line = 0;
        dwarf_decl_line(function, &line);
        defined.line = (uint32_t)line;
        defined.file = attribute_file(info, debug_info_declared_file(info, function, &attribute));
    }
    /* What the compiler made up is declared nowhere. */
    uint32_t frame = defined.file ? LINES_NO_FRAME : lines_find_inlined(object, start);
    while (frame != LINES_NO_FRAME) {
        struct inlined_frame outer = lines_inlined_frame(object, frame);
        defined = outer.call;
        frame = outer.parent;
    }
    return defined.file && defined.file != first.file ? defined : first;
}
