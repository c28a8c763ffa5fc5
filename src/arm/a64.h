/* What an A64 instruction does with general registers and with memory. Its branching is in
 * decode.h. A word that is no instruction gets some answer, and raises SIGILL when it runs. */
#ifndef FINEGRIND_ARM_A64_H
#define FINEGRIND_ARM_A64_H

#include "arm/bits.h"

#include <stdbool.h>

enum {
    A64_BYTES = 4,
    A64_LINK = 30,
    A64_SP = 31, /* as a base; in most other places the same number reads as zero */
    A64_ZERO = 31,
    A64_NO_REGISTER = 32,
    A64_ZEROED_BYTES = 64, /* by `dc zva` */
};

/* The four places for a register's number, as their lowest bits. */
enum a64_field {
    A64_D = 0,
    A64_N = 5,
    A64_A = 10,
    A64_M = 16
};

#define A64_FIELDS {A64_D, A64_N, A64_A, A64_M}

static inline unsigned a64_register(uint32_t word, enum a64_field place)
{
    return field(word, place, 5);
}

struct a64_operands {
    uint32_t read_fields, written_fields; /* a bit for each, at its place */
    uint32_t named, changed;              /* a bit for each register that may be; 31 is sp */
    /* The fields hold all its general registers but sp and the link, so others can be put there. */
    bool is_exact;
};

struct a64_operands a64_operands(uint32_t word);

enum a64_use {
    A64_NO_ACCESS,
    A64_READ,
    A64_WRITE,
    A64_MODIFY, /* atomically: one read and one write */
    A64_ZERO_BLOCK
};

/* The address is base + offset + the index, extended as `extension` says and shifted. */
struct a64_access {
    uint8_t use;
    uint8_t base; /* A64_NO_REGISTER for the instruction's own address */
    uint8_t index, extension, shift;
    uint8_t pieces, piece_bytes; /* one access is counted for each register moved */
    bool is_exclusive;
    bool is_signed_base; /* it holds an authentication code */
    int32_t offset;
    int32_t step; /* what is then added to the base, if that is a constant */
};

struct a64_access a64_access(uint32_t word);

/* The address that `adr` or `adrp` computes. False for any other instruction. */
bool a64_computes_address(uint32_t word, uint64_t pc, uint64_t *address);

/* Whether it loads or prefetches at an offset from its own address. */
static inline bool a64_loads_literal(uint32_t word)
{
    return (word & 0x3b000000) == 0x18000000;
}

/* mrs */
static inline bool a64_reads_system_register(uint32_t word)
{
    return word >> 20 == 0xd53;
}

static inline unsigned a64_system_register(uint32_t word)
{
    return field(word, 5, 15);
}

static inline bool a64_is_sve(uint32_t word)
{
    return field(word, 25, 4) == 2;
}

/* Names the family of an instruction whose effects are not known here; else NULL. */
const char *a64_unknown_family(uint32_t word);

#endif
