/* DWARF as a source of lines. Its units are numbered in their order in the file. */
#include "symbols/debug_info.h"

static struct span_list list_spans(struct object *object)
{
    const struct debug_info *info = debug_info_of(object);
    return (struct span_list){info->spans.items, info->spans.count};
}

static void read_lines(struct object *object, uint64_t unit, struct unit_table *table)
{
    struct debug_info *info = debug_info_of(object);
    Dwarf_Die *root = debug_info_unit(info, unit);
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(root, &lines, &count) != 0)
        return;
    size_t last_entry = SIZE_MAX;
    uint32_t file = NO_TEXT;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        struct address_row row = {0};
        Dwarf_Files *files;
        size_t entry;
        bool ends = true;
        int number = 0;
        dwarf_lineaddr(line, &row.address);
        dwarf_lineendsequence(line, &ends);
        dwarf_lineno(line, &number);
        if (!ends && dwarf_line_file(line, &files, &entry) == 0) {
            if (entry != last_entry)
                file = unit_table_text(table, debug_info_file(info, root, entry));
            last_entry = entry;
            row.index = file;
            row.line = number > 0 ? (uint32_t)number : 0;
        }
        unit_table_add_row(&table->rows, row);
    }
}

const struct line_source dwarf_source = {list_spans, {read_lines, inlines_read}, inlines_describe};
