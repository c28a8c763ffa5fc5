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

static size_t arm_call(uint32_t machine, uint32_t word, bool thumb)
{
    if (machine == EM_AARCH64) /* bl; blr, with or without pointer authentication */
        return word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000 ? 4 : 0;
    if (!thumb) /* bl; blx to an address; blx to a register */
        return (word >> 24 & 15) == 0xb || word >> 25 == 0x7d || (word & 0x0ffffff0) == 0x012fff30
                   ? 4
                   : 0;
    if ((word >> 16 & 0xff87) == 0x4780) /* blx to a register */
        return 2;
    return (word & 0xc000f800) == 0xc000f000 ? 4 : 0;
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
    size_t length = object->info.machine == EM_X86_64
                        ? x86_call(object, code + LOOKED_BACK, after, &site->target)
                        : arm_call(object->info.machine, last_word, after != return_address);
    site->address = after - length;
    return length > 0;
}
