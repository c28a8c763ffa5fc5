/* The program's address space, as it lies inside QEMU's. This module defines collector_object_at.
 */
#ifndef FINEGRIND_QEMU_GUEST_H
#define FINEGRIND_QEMU_GUEST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct guest {
    bool is_64_bit;
    uint64_t base; /* added to a guest address, gives QEMU's; known from the first translation */
    _Atomic uint32_t code_epoch; /* changes when a mapping that held code is replaced */
};

extern struct guest guest;

/* These need no lock, and fail where the memory cannot be read. */
bool guest_read_pointer(uint64_t address, uint64_t *value);

/* Returns a copy, released with free(), or NULL. */
char *guest_read_text(uint64_t address);

/* The range has been unmapped, or mapped anew. Needs the session's lock. */
void guest_forget_range(uint64_t start, uint64_t bytes);

#endif
