#include "symbols/debug_info.h"

/* Of several rows at one address, the last describes the instruction. */
static void add_row(row_table *rows, uint64_t address, struct source_line line)
{
    struct address_row *last = &rows->items[rows->count - 1];
    if (address == last->address)
        last->line = line;
    else if (address > last->address &&
             (line.file != last->line.file || line.line != last->line.line))
        VECTOR_PUSH(rows, (struct address_row){.address = address, .line = line});
}

static void read_lines(struct object *object, struct unit *unit)
{
    row_table *rows = &unit->rows[ROWS_OF_LINES];
    VECTOR_PUSH(rows, (struct address_row){0});
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &lines, &count) != 0)
        return;
    size_t last_entry = SIZE_MAX;
    uint32_t file = LINES_NO_FILE;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address = 0;
        Dwarf_Files *files;
        size_t entry;
        bool ends = true;
        int number = 0;
        dwarf_lineaddr(line, &address);
        dwarf_lineendsequence(line, &ends);
        dwarf_lineno(line, &number);
        if (ends || dwarf_line_file(line, &files, &entry) != 0) {
            add_row(rows, address, (struct source_line){0});
            continue;
        }
        if (entry != last_entry)
            file = debug_info_file(object->debug_info, &unit->die, entry);
        last_entry = entry;
        add_row(rows, address, (struct source_line){file, number > 0 ? (uint32_t)number : 0});
    }
}

struct source_line lines_find(struct object *object, uint64_t address)
{
    const struct address_row *row = debug_info_find_row(object, ROWS_OF_LINES, read_lines, address);
    return row ? row->line : (struct source_line){0};
}

const char *lines_file_path(struct object *object, uint32_t file)
{
    return debug_info_of(object)->paths.items[file];
}
