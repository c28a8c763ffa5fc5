/* The names of kernel functions, from /proc/kallsyms or a copy of it. The kernel takes a tenth of a
 * second to produce that file, so it is read on another thread, and its own functions are
 * kept in the user's cache until the next boot. */
#ifndef FINEGRIND_STACKS_KERNEL_SYMBOLS_H
#define FINEGRIND_STACKS_KERNEL_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>

#define KERNEL_SYMBOLS_PATH "/proc/kallsyms"

struct kernel_symbols;

/* NULL gives an empty table. */
struct kernel_symbols *kernel_symbols_open(const char *path);
void kernel_symbols_close(struct kernel_symbols *symbols);

/* Each boot puts the kernel elsewhere. Moves the table, if it may, so that a symbol has this
 * address, and fails if it cannot. Loadable modules move by themselves, so they then lose their
 * names. */
bool kernel_symbols_align(struct kernel_symbols *symbols, const char *name, uint64_t address,
                          bool may_move);

/* Returns NULL where the kernel hides its addresses from this user. */
const char *kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address);

#endif
