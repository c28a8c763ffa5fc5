#include "symbols/call_site.h"

#include "symbols/object_private.h"

#include <string.h>

enum {
    LOOKED_BACK = 8
};

/* The length of `ff /2` with its operand, or 0 for anything else. */
static size_t indirect_call_length(const uint8_t *code, size_t size)
{
    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
        return 0;
    unsigned mode = code[1] >> 6;
    unsigned base = code[1] & 7;
    if (mode == 3)
        return 2;
    bool has_index_byte = base == 4 && size > 2;
    base = has_index_byte ? code[2] & 7 : base;
    return 2 + has_index_byte + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

/* Each returns the call's length, or 0. `end` points at the return address. */

static size_t x86_call(const struct object *object, const uint8_t *end, uint64_t return_address,
                       uint64_t *target)
{
    int32_t displacement;
    memcpy(&displacement, end - 4, sizeof displacement);
    if (end[-5] == 0xe8 && object_holds_code(object, return_address + (uint64_t)displacement)) {
        *target = return_address + (uint64_t)displacement;
        return 5;
    }
    for (size_t length = LOOKED_BACK - 1; length >= 2; length--) {
        /* Only REX.B and REX.X occur; other such bytes end the instruction before. */
        if (indirect_call_length(end - length, length) == length)
            return length +
                   (end[-1 - (ptrdiff_t)length] >= 0x41 && end[-1 - (ptrdiff_t)length] <= 0x43);
    }
    return 0;
}

static int64_t sign_extend(uint32_t value, unsigned bits)
{
    return (int32_t)(value << (32 - bits)) / ((int64_t)1 << (32 - bits));
}

static size_t aarch64_call(uint32_t word, uint64_t return_address, uint64_t *target)
{
    bool direct = word >> 26 == 0x25;
    if (direct)
        *target = return_address - 4 + (uint64_t)(4 * sign_extend(word, 26));
    /* blr, with or without pointer authentication */
    return direct || (word & 0xfefff000) == 0xd63f0000 ? 4 : 0;
}

static size_t arm_call(uint32_t word, uint64_t return_address, uint64_t *target)
{
    bool to_thumb = word >> 25 == 0x7d;
    bool direct = to_thumb || (word >> 24 & 15) == 0xb;
    if (direct)
        *target = return_address + 4 + (uint64_t)(4 * sign_extend(word, 24)) +
                  (to_thumb ? word >> 23 & 2 : 0);
    return direct || (word & 0x0ffffff0) == 0x012fff30 ? 4 : 0;
}

static size_t thumb_call(uint32_t word, uint64_t return_address, uint64_t *target)
{
    uint32_t first = word & 0xffff;
    uint32_t second = word >> 16;
    if ((second & 0xff87) == 0x4780) /* blx to a register */
        return 2;
    if ((word & 0xc000f800) != 0xc000f000)
        return 0;
    uint32_t sign = first >> 10 & 1;
    uint32_t halfwords = sign << 23 | (~(second >> 13 ^ sign) & 1) << 22 |
                         (~(second >> 11 ^ sign) & 1) << 21 | (first & 0x3ff) << 11 |
                         (second & 0x7ff);
    bool to_arm = !(second & 0x1000);
    *target = (to_arm ? return_address / 4 * 4 : return_address) +
              (uint64_t)(2 * sign_extend(halfwords, 24));
    return 4;
}

bool call_site_before(const struct object *object, uint64_t return_address, struct call_site *site)
{
    uint64_t after = object_without_thumb_bit(object, return_address);
    size_t available;
    const uint8_t *code = object_bytes(object, after - LOOKED_BACK, &available);
    if (!code || available < LOOKED_BACK)
        return false;
    uint32_t last_word;
    memcpy(&last_word, code + LOOKED_BACK - sizeof last_word, sizeof last_word);
    site->target = 0;
    size_t length;
    if (object->info.machine == EM_X86_64)
        length = x86_call(object, code + LOOKED_BACK, after, &site->target);
    else if (object->info.machine == EM_AARCH64)
        length = aarch64_call(last_word, after, &site->target);
    else
        length = (after == return_address ? arm_call : thumb_call)(last_word, after, &site->target);
    site->address = after - length;
    return length > 0;
}
