/* A .dwp file, into which the .dwo files of -gsplit-dwarf were packed. libdw reads these only from
 * version 0.191 on, and only through a descriptor that stays open. So each unit's slices are shown
 * to it as a small .dwo file that also holds the unit's part of the program's address tables. */
#ifndef FINEGRIND_SYMBOLS_DWARF_PACKAGE_H
#define FINEGRIND_SYMBOLS_DWARF_PACKAGE_H

#include "symbols/dwarf_file.h"

struct dwarf_package;

/* Takes over the file. With NULL the package is empty. */
struct dwarf_package *dwarf_package_open(struct elf_file *file);
void dwarf_package_close(struct dwarf_package *package);

/* Finds the first entry of the unit that a skeleton in `program` stands for. Call it once for a
 * unit. Its file numbers are the skeleton's, and its ranges lack the skeleton's base address. */
bool dwarf_package_unit(struct dwarf_package *package, const struct elf_file *program,
                        Dwarf_Die *skeleton, Dwarf_Die *unit);

#endif
