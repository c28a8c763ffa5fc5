/* Straight runs of instructions, as QEMU translates them. Each is described once, however often it
 * is translated, and never freed.
 *
 * QEMU translates on one thread at a time. Nothing here takes the session's lock: other threads
 * wait for a translation inside QEMU, where they could not give that lock up. */
#ifndef FINEGRIND_QEMU_CODE_H
#define FINEGRIND_QEMU_CODE_H

#include "arm/decode.h"

enum {
    /* A record of the log has a word for its exit and one for each instruction, 255 at most. */
    CODE_LONGEST = 254
};

struct code {
    uint64_t address, end;
    struct branch branch; /* the last instruction */
    uint32_t index;
    uint8_t set, count;
    bool is_plt_header, has_client_request;
    uint32_t words[];
};

/* Every code lies within 4 GB above this, so the low half of its address is a name for it. */
extern char *code_memory __attribute__((visibility("hidden")));

static inline const struct code *code_named(const char *memory, uint32_t name)
{
    return (const struct code *)(memory + (uint32_t)(name - (uintptr_t)memory));
}

void code_init(void);

/* `has_narrow` says that one of the instructions has two bytes. */
const struct code *code_describe(uint64_t address, const uint32_t *words, unsigned count,
                                 bool has_narrow);

/* The address of the instruction at an index, which may be `count`. */
uint64_t code_address_of(const struct code *code, unsigned index);

#endif
