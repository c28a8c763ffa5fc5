/* Reads the guest's code at an address, and decides how much of it makes one block. A block runs
 * on past forward conditional branches, so that only taken branches are counted. */
#ifndef FINEGRIND_ENGINE_X86_SCAN_H
#define FINEGRIND_ENGINE_X86_SCAN_H

#include "engine/linux/regions.h"
#include "engine/x86/builder.h"

enum {
    SCAN_INSTRUCTIONS = 48,
    SCAN_BYTES = 256,
    SCAN_PADDING = 32
};

struct scan {
    struct instruction instructions[SCAN_INSTRUCTIONS];
    unsigned count;
    uint32_t object;
    uint8_t stack_load; /* as in struct translation */
    enum code_change change;
    bool starts_block;        /* Callgrind would start a block after the last instruction */
    enum form_result failure; /* if count is 0 */
    uint64_t readable_end;
    uint8_t bytes[SCAN_BYTES + SCAN_PADDING];
};

void scan_block(struct scan *scan, uint64_t pc, uint32_t function);

/* A PLT stub that only jumps through its slot: perhaps endbr64, then the jump. Returns the number
 * of its instructions, the jump being the last, or 0 if there is no such stub at `pc`. */
unsigned scan_stub(struct scan *scan, uint64_t pc);

/* Whether this is generated code that first pops into a register. A call of it leaves no frame: a
 * virtual machine such as Guile keeps its return addresses elsewhere. */
bool scan_takes_return_address(uint64_t pc);

#endif
