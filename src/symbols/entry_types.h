/* Spells the types that debugging entries stand for, as the source has them but without scopes. */
#ifndef FINEGRIND_SYMBOLS_ENTRY_TYPES_H
#define FINEGRIND_SYMBOLS_ENTRY_TYPES_H

#include <elfutils/libdw.h>

/* Returns a function's "(int, char const*)", and " const" if it has that, to be freed. */
char *entry_parameters(Dwarf_Die *function);

#endif
