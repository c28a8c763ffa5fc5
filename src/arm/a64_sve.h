/* What a load or store of SVE does with memory. The length of a vector is not known here. */
#ifndef FINEGRIND_ARM_A64_SVE_H
#define FINEGRIND_ARM_A64_SVE_H

#include "arm/a64.h"

enum {
    SVE_GRANULE_BYTES = 16 /* a vector is a whole number of these */
};

enum sve_shape {
    SVE_CONSECUTIVE, /* each granule of the registers has its own part of the memory */
    SVE_REPEATED,    /* the first few granules are loaded, and fill the register */
    SVE_BROADCAST,   /* one element is loaded, if any is active */
    SVE_SCATTERED,   /* the index is a vector register, and each element has an address */
};

struct sve_access {
    /* Of the first granule or element. A scattered one may have no base. */
    struct a64_access first;
    uint8_t shape;
    uint8_t predicate; /* A64_NO_REGISTER if every element is active */
    uint8_t element_bytes;
    uint8_t granules;       /* of SVE_REPEATED */
    int16_t vectors_offset; /* adds this many times the memory that one register's granules have */
};

/* Also true of prefetches, and of the forms of SVE2.1. */
static inline bool sve_uses_memory(uint32_t word)
{
    return a64_group(word) == A64_SVE && word >> 31;
}

/* For those. A prefetch has A64_NO_ACCESS. Returns false for a form later than SVE2. */
bool sve_describe(uint32_t word, struct sve_access *access);

#endif
