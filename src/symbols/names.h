/* The names under which functions are shown. Results are released with free(). */
#ifndef FINEGRIND_SYMBOLS_NAMES_H
#define FINEGRIND_SYMBOLS_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Callgrind's name for a symbol: "(below main)" for the start-up functions, and with `demangle`,
 * C++ with its parameters and Rust without its hash. A version suffix stays. */
char *name_of_symbol(const char *raw_name, bool demangle);

/* The name of a function that has no symbol, the same in every run: "libz.so.1+0x3a40". */
char *name_of_offset(const char *object_path, uint64_t address);

/* Reads the address back from `length` bytes of such a name, or of Callgrind's "0x" and 16 (or 8)
 * digits. */
bool name_parse_offset(const char *name, size_t length, uint64_t *address);

#endif
