/* The encodings of the instructions that are generated. Each function returns one word, and
 * works on 64-bit registers unless its name or a size says otherwise. */
#ifndef FINEGRIND_COLLECTOR_AARCH64_ENCODE_H
#define FINEGRIND_COLLECTOR_AARCH64_ENCODE_H

#include "arm/a64.h"

/* Of an access, as the logarithm of its bytes. */
enum a64_size {
    A64_SIZE_8,
    A64_SIZE_16,
    A64_SIZE_32,
    A64_SIZE_64
};

enum a64_extension {
    A64_UXTW = 2,
    A64_UXTX = 3,
    A64_SXTW = 6
};

enum a64_condition {
    A64_EQUAL,
    A64_NOT_EQUAL,
    A64_NOT_BELOW,
    A64_BELOW
};

enum {
    A64_IMMEDIATE_LIMIT = 1 << 12,
    A64_PAIR_LIMIT = 512 /* of the offset of ldp and stp */
};

#define A64_NOP 0xd503201fU
#define A64_ISB 0xd5033fdfU
#define A64_CLREX 0xd5033f5fU
#define A64_BREAK 0xd4200000U
#define A64_SYSCALL 0xd4000001U

static inline uint32_t a64_with(uint32_t opcode, unsigned d, unsigned n, unsigned m)
{
    return opcode | d << A64_D | n << A64_N | m << A64_M;
}

/* The offset is a multiple of the size, and below A64_IMMEDIATE_LIMIT times that. */
static inline uint32_t a64_store(enum a64_size size, unsigned from, unsigned base, uint64_t offset)
{
    return with_field(a64_with(0x39000000U | (uint32_t)size << 30, from, base, 0), 10, 12,
                      offset >> size);
}

/* The part of an offset that an access cannot hold. */
static inline int32_t a64_excess(enum a64_size size, uint64_t offset)
{
    return (int32_t)(offset & -((uint64_t)A64_IMMEDIATE_LIMIT << size));
}

/* The load that matches a store. */
static inline uint32_t a64_as_load(uint32_t store)
{
    return store | 1 << 22;
}

static inline uint32_t a64_load(enum a64_size size, unsigned to, unsigned base, uint64_t offset)
{
    return a64_as_load(a64_store(size, to, base, offset));
}

static inline uint32_t a64_store_indexed(enum a64_size size, unsigned from, unsigned base,
                                         unsigned index, enum a64_extension extension, bool scales)
{
    return a64_with(0x38200800U | (uint32_t)size << 30, from, base, index) | extension << 13 |
           (uint32_t)scales << 12;
}

static inline uint32_t a64_load_indexed(enum a64_size size, unsigned to, unsigned base,
                                        unsigned index)
{
    return a64_as_load(a64_store_indexed(size, to, base, index, A64_UXTX, true));
}

/* First adds `step`, which is below half of A64_PAIR_LIMIT, to the base. */
static inline uint32_t a64_step_and_load_32(unsigned to, unsigned base, unsigned step)
{
    return with_field(a64_with(0xb8400c00U, to, base, 0), 12, 9, step);
}

static inline uint32_t a64_store_pair(unsigned first, unsigned second, unsigned base,
                                      uint64_t offset)
{
    return with_field(a64_with(0xa9000000U, first, base, 0) | second << A64_A, 15, 7, offset / 8);
}

/* Of 32-bit registers. Then adds `step`, which is below half of A64_PAIR_LIMIT, to the base. */
static inline uint32_t a64_store_pair_32_and_step(unsigned first, unsigned second, unsigned base,
                                                  int step)
{
    return with_field(a64_with(0x28800000U, first, base, 0) | second << A64_A, 15, 7,
                      (uint64_t)step / 4);
}

/* `value` is below A64_IMMEDIATE_LIMIT, or a multiple of it below its square. These take sp. */
static inline uint32_t a64_add_constant(unsigned to, unsigned from, uint32_t value)
{
    uint32_t bits = value < A64_IMMEDIATE_LIMIT ? value : value >> 12 | 1 << 12;
    return a64_with(0x91000000U, to, from, 0) | bits << 10;
}

static inline uint32_t a64_subtract_constant(unsigned to, unsigned from, uint32_t value)
{
    return a64_add_constant(to, from, value) | 1 << 30;
}

/* The first two take sp. */
static inline uint32_t a64_add_extended(unsigned to, unsigned left, unsigned right,
                                        enum a64_extension extension, unsigned shift)
{
    return a64_with(0x8b200000U, to, left, right) | extension << 13 | shift << 10;
}

static inline uint32_t a64_subtract(unsigned to, unsigned left, unsigned right)
{
    return a64_add_extended(to, left, right, A64_UXTX, 0) | 1 << 30;
}

/* What an addition or subtraction does, and setting the flags too. */
static inline uint32_t a64_setting_flags(uint32_t operation)
{
    return operation | 1 << 29;
}

static inline uint32_t a64_compare(unsigned left, unsigned right)
{
    return a64_with(0xeb000000U, A64_ZERO, left, right);
}

static inline uint32_t a64_multiply(unsigned to, unsigned left, unsigned right)
{
    return a64_with(0x9b007c00U, to, left, right);
}

/* cinc */
static inline uint32_t a64_increment_if(unsigned to, unsigned from, enum a64_condition condition)
{
    return a64_with(0x9a800400U, to, from, from) | (condition ^ 1) << 12;
}

static inline uint32_t a64_and(unsigned to, unsigned left, unsigned right)
{
    return a64_with(0x8a000000U, to, left, right);
}

static inline uint32_t a64_or(unsigned to, unsigned left, unsigned right)
{
    return a64_with(0xaa000000U, to, left, right);
}

static inline uint32_t a64_or_shifted_right(unsigned to, unsigned left, unsigned right,
                                            unsigned distance)
{
    return a64_or(to, left, right) | 1 << 22 | distance << 10;
}

/* The distance is a register, of which the low six bits count. */
static inline uint32_t a64_shift_right_by(unsigned to, unsigned from, unsigned distance)
{
    return a64_with(0x9ac02400U, to, from, distance);
}

static inline uint32_t a64_xor(unsigned to, unsigned left, unsigned right)
{
    return a64_with(0xca000000U, to, left, right);
}

static inline uint32_t a64_move(unsigned to, unsigned from)
{
    return a64_or(to, A64_ZERO, from);
}

/* Keeps `width` bits from the `lowest` on, in their place. The result may go to sp. */
static inline uint32_t a64_keep_bits(unsigned to, unsigned from, unsigned lowest, unsigned width)
{
    return a64_with(0x92400000U, to, from, 0) | (64 - lowest) % 64 << 16 | (width - 1) << 10;
}

static inline uint32_t a64_flip_bit(unsigned to, unsigned from, unsigned bit)
{
    return a64_keep_bits(to, from, bit, 1) | 1 << 30;
}

/* ubfx */
static inline uint32_t a64_extract_bits(unsigned to, unsigned from, unsigned lowest, unsigned width)
{
    return a64_with(0xd3400000U, to, from, 0) | lowest << 16 | (lowest + width - 1) << 10;
}

/* bfxil */
static inline uint32_t a64_insert_low_bits(unsigned to, unsigned from, unsigned width)
{
    return a64_with(0xb3400000U, to, from, 0) | (width - 1) << 10;
}

/* movz, or movk if it keeps the other three quarters of the register. */
static inline uint32_t a64_move_quarter(unsigned to, uint64_t value, unsigned quarter, bool keeps)
{
    return (keeps ? 0xf2800000U : 0xd2800000U) | quarter << 21 |
           (uint32_t)(value >> 16 * quarter & 0xffff) << 5 | to;
}

/* adr, by bytes; or adrp, by units of 4 KB. */
static inline uint32_t a64_address(unsigned to, int64_t distance, bool by_pages)
{
    uint32_t word = with_field(by_pages ? 0x90000000U : 0x10000000U, 29, 2, (uint64_t)distance);
    return with_field(word, 5, 19, (uint64_t)(distance >> 2)) | to;
}

/* The load of a register, of any kind, that does from `base` what this one does from a literal. */
static inline uint32_t a64_literal_through(uint32_t literal, unsigned base)
{
    static const uint32_t loads[] = {0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000,
                                     0xbd400000, 0xfd400000, 0x3dc00000, 0};
    return a64_with(loads[field(literal, 26, 1) << 2 | literal >> 30], a64_register(literal, A64_D),
                    base, 0);
}

/* The load-acquire that pairs with a store-exclusive. */
static inline uint32_t a64_exclusive_load_for(uint32_t store, unsigned first, unsigned second)
{
    return a64_with((store & 0xc0200000U) | 0x08408000U, first, a64_register(store, A64_N),
                    A64_ZERO) |
           (field(store, 21, 1) ? second : A64_ZERO) << A64_A;
}

/* autia or autib. The modifier may be sp. */
static inline uint32_t a64_authenticate(unsigned pointer, unsigned modifier, bool with_key_b)
{
    return a64_with(0xdac11000U | (uint32_t)with_key_b << 10, pointer, modifier, 0);
}

/* xpacd */
static inline uint32_t a64_strip_data_pointer(unsigned pointer)
{
    return 0xdac147e0U | pointer;
}

/* The next four need SVE. */

static inline uint32_t a64_store_vector(unsigned from, unsigned base)
{
    return a64_with(0xe5804000U, from, base, 0);
}

static inline uint32_t a64_store_predicate(unsigned from, unsigned base)
{
    return a64_with(0xe5800000U, from, base, 0);
}

/* rdvl */
static inline uint32_t a64_vector_bytes_times(unsigned to, int times)
{
    return with_field(0x04bf5000U | to, 5, 6, (uint64_t)times);
}

/* incb to decd: adds the number of a vector's elements of that size, from -16 to 16 times. */
static inline uint32_t a64_add_element_counts(unsigned to, enum a64_size size, int times)
{
    uint32_t word = 0x0430e3e0U | (uint32_t)size << 22 | (uint32_t)(times < 0) << 10 | to;
    return with_field(word, 16, 4, (uint64_t)(times < 0 ? -times : times) - 1);
}

/* Branches, which a64_aim completes. */
#define A64_JUMP 0x14000000U
#define A64_CALL 0x94000000U

static inline uint32_t a64_if(enum a64_condition condition)
{
    return 0x54000000U | condition;
}

static inline uint32_t a64_if_zero(unsigned tested)
{
    return 0xb4000000U | tested;
}

static inline uint32_t a64_unless_zero(unsigned tested)
{
    return 0xb5000000U | tested;
}

static inline uint32_t a64_unless_bit(unsigned tested, unsigned bit)
{
    return 0x36000000U | bit / 32 << 31 | bit % 32 << 19 | tested;
}

static inline bool a64_tests_flags(uint32_t branch)
{
    return branch >> 24 == 0x54;
}

/* The conditions "always" and "never" both mean always. */
static inline bool a64_has_opposite(uint32_t branch)
{
    return !a64_tests_flags(branch) || field(branch, 1, 3) != 7;
}

static inline uint32_t a64_opposite(uint32_t branch)
{
    return branch ^ (a64_tests_flags(branch) ? 1 : 1 << 24);
}

static inline uint32_t a64_aim(uint32_t branch, int64_t distance)
{
    uint64_t words = (uint64_t)(distance / A64_BYTES);
    if ((branch & 0x7c000000) == A64_JUMP)
        return with_field(branch, 0, 26, words);
    return with_field(branch, 5, (branch & 0x7e000000) == 0x36000000 ? 14 : 19, words);
}

static inline uint32_t a64_jump_to(unsigned target)
{
    return a64_with(0xd61f0000U, 0, target, 0);
}

static inline uint32_t a64_call_to(unsigned target)
{
    return a64_with(0xd63f0000U, 0, target, 0);
}

static inline uint32_t a64_return_to(unsigned target)
{
    return a64_with(0xd65f0000U, 0, target, 0);
}

#endif
