/* Reads the guest's code at an address, and decides how much of it makes one block. A block runs
 * on past forward conditional branches, so that only taken branches are counted. */
#ifndef FINEGRIND_ENGINE_AARCH64_SCAN_H
#define FINEGRIND_ENGINE_AARCH64_SCAN_H

#include "arm/decode.h"
#include "engine/code_cache.h"

enum {
    SCAN_INSTRUCTIONS = 48,
    CLIENT_REQUEST_WORDS = 5
};

struct instruction {
    const uint32_t *words; /* several only for a client request */
    uint64_t pc;
    struct branch branch;
    uint8_t length;
    uint8_t unit_length; /* if it begins an exclusive unit */
    bool is_emulated;
    bool loops; /* a conditional branch that is likely to be taken */
};

struct scan {
    struct instruction instructions[SCAN_INSTRUCTIONS];
    unsigned count;
    uint32_t object;
    uint8_t stack_load; /* as in struct translation */
    bool is_shared;     /* it can be changed at another address, where no `ic ivau` names it */
    bool starts_block;  /* Callgrind would start a block after the last instruction */
    uint32_t words[SCAN_INSTRUCTIONS + CLIENT_REQUEST_WORDS];
};

void scan_block(struct scan *scan, uint64_t pc, uint32_t function);

/* Whether there is a PLT stub at `pc`, which only jumps through its slot. If so, sets the slot. */
bool scan_stub(struct scan *scan, uint64_t pc, uint64_t *slot);

#endif
