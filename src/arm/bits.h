/* Taking numbers out of an instruction's word. */
#ifndef FINEGRIND_ARM_BITS_H
#define FINEGRIND_ARM_BITS_H

#include <stdint.h>

static inline uint32_t field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & ((1U << width) - 1);
}

static inline uint32_t with_field(uint32_t word, unsigned lowest, unsigned width, uint64_t value)
{
    uint32_t mask = ((1U << width) - 1) << lowest;
    return (word & ~mask) | ((uint32_t)value << lowest & mask);
}

/* Extends the sign. */
static inline uint64_t extend(uint32_t value, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    return (value ^ sign) - sign;
}

#endif
