/* The names of kernel functions, from /proc/kallsyms. The kernel takes a tenth of a second to
 * produce that file, so it is read on another thread. */
#ifndef FINEGRIND_SAMPLER_KERNEL_SYMBOLS_H
#define FINEGRIND_SAMPLER_KERNEL_SYMBOLS_H

#include <stdint.h>

struct kernel_symbols;

struct kernel_symbols *kernel_symbols_open(void);
void kernel_symbols_close(struct kernel_symbols *symbols);

/* Returns NULL where the kernel hides its addresses from this user. */
const char *kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address);

#endif
