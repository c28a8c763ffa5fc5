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

/* The first division of the encodings. */
enum a64_group {
    A64_WITH_IMMEDIATE,
    A64_WITH_REGISTERS,
    A64_WITH_VECTORS,
    A64_MEMORY,
    A64_CONTROL, /* branches, exceptions and the system */
    A64_SVE,
    A64_UNALLOCATED /* and SME */
};

static inline enum a64_group a64_group(uint32_t word)
{
    static const uint8_t groups[16] = {
        A64_UNALLOCATED,    A64_UNALLOCATED,    A64_SVE,     A64_UNALLOCATED,
        A64_MEMORY,         A64_WITH_REGISTERS, A64_MEMORY,  A64_WITH_VECTORS,
        A64_WITH_IMMEDIATE, A64_WITH_IMMEDIATE, A64_CONTROL, A64_CONTROL,
        A64_MEMORY,         A64_WITH_REGISTERS, A64_MEMORY,  A64_WITH_VECTORS};
    return groups[field(word, 25, 4)];
}

/* The forms of integer work that callers tell apart. */
enum a64_form {
    A64_OTHER_FORM,
    A64_ADDRESS,      /* adr, adrp */
    A64_SUM_CONSTANT, /* here and below, also a difference */
    A64_SUM_SHIFTED,
    A64_SUM_EXTENDED,
    A64_LOGIC_CONSTANT,
    A64_LOGIC_SHIFTED,
    A64_WIDE_MOVE
};

static inline enum a64_form a64_form(uint32_t word)
{
    switch (field(word, 23, 6)) {
    case 0x14:
    case 0x15:
        return A64_LOGIC_SHIFTED;
    case 0x16:
    case 0x17:
        return field(word, 21, 1) ? A64_SUM_EXTENDED : A64_SUM_SHIFTED;
    case 0x20:
    case 0x21:
        return A64_ADDRESS;
    case 0x22:
        return A64_SUM_CONSTANT;
    case 0x24:
        return A64_LOGIC_CONSTANT;
    case 0x25:
        return A64_WIDE_MOVE;
    default:
        return A64_OTHER_FORM;
    }
}

/* Of a sum. */
static inline bool a64_subtracts(uint32_t word)
{
    return field(word, 30, 1);
}

/* Whether a sum or logic sets the flags. Then 31 as its result is never sp. */
static inline bool a64_sets_flags(uint32_t word)
{
    enum a64_form form = a64_form(word);
    return form == A64_LOGIC_CONSTANT || form == A64_LOGIC_SHIFTED
               ? field(word, 29, 2) == 3
               : form >= A64_SUM_CONSTANT && form <= A64_SUM_EXTENDED && field(word, 29, 1);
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
    bool is_signed_base;         /* it holds an authentication code */
    int32_t offset;
    int32_t step; /* what is then added to the base, if that is a constant */
};

struct a64_access a64_access(uint32_t word);

/* casp, which lies among the exclusive pairs. */
static inline bool a64_swaps_pair(uint32_t word)
{
    return (word & 0xbfa00000) == 0x08200000;
}

/* A64_READ for a load-exclusive, A64_WRITE for a store-exclusive, else A64_NO_ACCESS. */
static inline enum a64_use a64_exclusive_use(uint32_t word)
{
    if ((word & 0x3f800000) != 0x08000000 || a64_swaps_pair(word))
        return A64_NO_ACCESS;
    return field(word, 22, 1) ? A64_READ : A64_WRITE;
}

/* Whether it counts as a global bus event. */
static inline bool a64_is_atomic(uint32_t word, const struct a64_access *access)
{
    return access->use == A64_MODIFY || a64_exclusive_use(word) == A64_WRITE;
}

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

#endif
