#include "arm/a64_sve.h"

enum {
    AS_WORD = 2, /* extensions, as `add` encodes them */
    AS_WHOLE = 3,
    WITH_SIGN = 4
};

/* The logarithms of an element's bytes. */
struct sizes {
    unsigned in_memory, in_register;
};

static struct sizes equal_sizes(uint32_t word)
{
    return (struct sizes){field(word, 23, 2), field(word, 23, 2)};
}

/* The pairs that would narrow a load stand for those that extend the sign. */
static struct sizes sizes_of_load(unsigned high, unsigned low)
{
    return high <= low ? (struct sizes){high, low} : (struct sizes){3 - high, 3 - low};
}

static bool shaped(struct sve_access *access, enum sve_shape shape, struct sizes sizes)
{
    bool by_granules = shape <= SVE_REPEATED;
    access->shape = (uint8_t)shape;
    access->element_bytes = (uint8_t)(1U << sizes.in_register);
    access->first.piece_bytes =
        (uint8_t)((by_granules ? SVE_GRANULE_BYTES >> sizes.in_register : 1) << sizes.in_memory);
    return sizes.in_memory <= sizes.in_register;
}

static void add_index(struct sve_access *access, uint32_t word, unsigned extension, unsigned shift)
{
    access->first.index = (uint8_t)a64_register(word, A64_M);
    access->first.extension = (uint8_t)extension;
    access->first.shift = (uint8_t)shift;
}

static int small_offset(uint32_t word)
{
    return (int)extend(field(word, 16, 4), 4);
}

/* ld1 to ld4 and their kin, and the stores that match. */
static bool consecutive(struct sve_access *access, uint32_t word, struct sizes sizes,
                        unsigned registers, bool has_index)
{
    access->first.pieces = (uint8_t)registers;
    if (has_index)
        add_index(access, word, AS_WHOLE, sizes.in_memory);
    else
        access->vectors_offset = (int16_t)(small_offset(word) * (int)registers);
    return shaped(access, SVE_CONSECUTIVE, sizes);
}

static bool structures(struct sve_access *access, uint32_t word, bool has_index)
{
    return consecutive(access, word, equal_sizes(word), field(word, 21, 2) + 1, has_index);
}

/* ldr and str. A predicate has a bit for each byte of a vector. */
static bool whole_register(struct sve_access *access, uint32_t word)
{
    access->predicate = A64_NO_REGISTER;
    access->vectors_offset = (int16_t)extend(field(word, 16, 6) << 3 | field(word, 10, 3), 9);
    return shaped(access, SVE_CONSECUTIVE, (struct sizes){0, field(word, 14, 1) ? 0 : 3});
}

static bool scattered(struct sve_access *access, uint32_t word, bool is_wide)
{
    return shaped(access, SVE_SCATTERED, (struct sizes){field(word, 23, 2), 2 + is_wide});
}

static bool by_offsets(struct sve_access *access, uint32_t word, bool is_wide, unsigned extension)
{
    add_index(access, word, extension, field(word, 21, 1) ? field(word, 23, 2) : 0);
    return scattered(access, word, is_wide);
}

static unsigned word_extension(uint32_t word, unsigned sign_bit)
{
    return AS_WORD | (field(word, sign_bit, 1) ? WITH_SIGN : 0);
}

/* To a vector of addresses it adds a register or a constant. */
static bool by_addresses(struct sve_access *access, uint32_t word, bool is_wide, bool has_register)
{
    unsigned added = a64_register(word, A64_M);
    access->first.index = access->first.base;
    access->first.extension = is_wide ? AS_WHOLE : AS_WORD;
    access->first.base = (uint8_t)(has_register && added != A64_ZERO ? added : A64_NO_REGISTER);
    access->first.offset = has_register ? 0 : (int32_t)(added << field(word, 23, 2));
    return scattered(access, word, is_wide);
}

static bool prefetch(struct sve_access *access)
{
    access->first.use = A64_NO_ACCESS;
    return true;
}

/* Each function below decodes one of the four groups. */

static bool gather(struct sve_access *access, uint32_t word, bool is_wide)
{
    unsigned size = field(word, 23, 2), mode = field(word, 21, 2), kind = field(word, 13, 3);
    if (kind < 4 || mode >= 2) {
        unsigned extension = kind < 4 ? word_extension(word, 22) : AS_WHOLE;
        return mode & 1 && !size ? prefetch(access) : by_offsets(access, word, is_wide, extension);
    }
    if (mode == 1)
        return by_addresses(access, word, is_wide, false);
    if (kind == 7 || (kind == 6 && !is_wide))
        return prefetch(access);
    return (kind != 5 || !is_wide) && by_addresses(access, word, is_wide, true);
}

static bool narrow_gather_or_other(struct sve_access *access, uint32_t word)
{
    if (field(word, 15, 1) && field(word, 22, 1)) {
        struct sizes sizes = sizes_of_load(field(word, 23, 2), field(word, 13, 2));
        access->first.offset = (int32_t)(field(word, 16, 6) << sizes.in_memory);
        return shaped(access, SVE_BROADCAST, sizes);
    }
    if (field(word, 15, 1) || field(word, 23, 2) != 3)
        return gather(access, word, false);
    return field(word, 22, 1) ? prefetch(access) : whole_register(access, word);
}

static bool load(struct sve_access *access, uint32_t word)
{
    struct sizes sizes = sizes_of_load(field(word, 23, 2), field(word, 21, 2));
    unsigned kind = field(word, 13, 3);
    if (kind == 2 || kind == 3 || kind == 5)
        return consecutive(access, word, sizes, 1, kind != 5);
    if (kind == 4 || (kind & 1 && field(word, 20, 1)))
        return false;
    if (kind >= 6)
        return structures(access, word, kind == 6);
    access->granules = (uint8_t)(1 + field(word, 21, 1));
    if (kind)
        access->first.offset = small_offset(word) * access->granules * SVE_GRANULE_BYTES;
    else
        add_index(access, word, AS_WHOLE, field(word, 23, 2));
    return shaped(access, SVE_REPEATED, equal_sizes(word));
}

static bool store(struct sve_access *access, uint32_t word)
{
    struct sizes sizes = {field(word, 23, 2), field(word, 21, 2)};
    unsigned mode = field(word, 21, 2);
    bool is_whole = field(word, 22, 3) == 6;
    access->first.use = A64_WRITE;
    switch (field(word, 13, 3)) {
    case 0:
        return is_whole && whole_register(access, word);
    case 1:
        return !(mode & 1) && by_addresses(access, word, !mode, true);
    case 2:
        return is_whole ? whole_register(access, word) : consecutive(access, word, sizes, 1, true);
    case 3:
        return structures(access, word, true);
    case 5:
        return mode < 2 ? by_offsets(access, word, true, AS_WHOLE)
                        : by_addresses(access, word, mode == 2, false);
    case 7:
        return field(word, 20, 1) ? structures(access, word, false)
                                  : consecutive(access, word, sizes, 1, false);
    default:
        return by_offsets(access, word, mode < 2, word_extension(word, 14));
    }
}

bool sve_describe(uint32_t word, struct sve_access *access)
{
    *access = (struct sve_access){.first = {.use = A64_READ,
                                            .base = (uint8_t)a64_register(word, A64_N),
                                            .index = A64_NO_REGISTER,
                                            .pieces = 1},
                                  .predicate = (uint8_t)field(word, 10, 3)};
    switch (field(word, 29, 2)) {
    case 0:
        return narrow_gather_or_other(access, word);
    case 1:
        return load(access, word);
    case 2:
        return gather(access, word, true);
    default:
        return store(access, word);
    }
}
