/* libdw's view of a file, without its cost: left alone, libdw inflates every debug section with
 * zlib when it opens a file. Here the sections that a profile needs are inflated with libdeflate or
 * zstd, side by side, and the others are hidden from it. */
#ifndef FINEGRIND_SYMBOLS_DWARF_FILE_H
#define FINEGRIND_SYMBOLS_DWARF_FILE_H

#include "symbols/elf_file.h"

#include <elfutils/libdw.h>

struct dwarf_file {
    Dwarf *dwarf; /* NULL if there is nothing readable */
    void *inflated;
    size_t inflated_bytes;
    void *changed_lines;
};

/* Changes libelf's record of the file's sections, so it works once for each file. */
struct dwarf_file dwarf_file_open(struct elf_file *file);

/* Linkers leave the lines of a discarded function at address 0, and libdw sorts those of a long one
 * in among the lines of real code. This moves them far away; call it before any line is read. */
void dwarf_file_move_discarded_lines(struct dwarf_file *opened, const struct elf_file *file);

void dwarf_file_close(struct dwarf_file *file);

#endif
