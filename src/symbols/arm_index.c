/* The formats are those of ARM's Exception Handling ABI. An entry is a 31-bit offset to a function,
 * then a word with the unwinding instructions or an offset to them. */
#include "symbols/arm_index.h"

#include "base/search.h"
#include "symbols/object_private.h"

#include <string.h>

enum {
    ENTRY_BYTES = 8,
    CANNOT_UNWIND = 1,
    FINISH = 0xb0
};

static uint32_t word_at(const struct object *object, uint32_t address)
{
    size_t available;
    const uint8_t *bytes = object_bytes(object, address, &available);
    uint32_t word = CANNOT_UNWIND;
    if (bytes && available >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    return word;
}

static uint32_t follow_offset(const struct object *object, uint32_t address)
{
    return address + (uint32_t)((int32_t)(word_at(object, address) << 1) / 2);
}

static uint32_t entry_address(const struct object *object, size_t entry)
{
    return (uint32_t)(object->arm_index.start + entry * ENTRY_BYTES);
}

size_t arm_index_count(const struct object *object)
{
    return (size_t)(object->arm_index.size / ENTRY_BYTES);
}

uint32_t arm_index_function_start(const struct object *object, size_t entry)
{
    return follow_offset(object, entry_address(object, entry)) & ~1U;
}

/* Instructions are bytes, taken from the top of each word downwards. */
struct instructions {
    const struct object *object;
    uint32_t address;
    unsigned next, end;
};

static unsigned next_byte(struct instructions *code)
{
    if (code->next >= code->end)
        return FINISH;
    unsigned index = code->next++;
    return word_at(code->object, code->address + index / 4 * 4) >> (24 - index % 4 * 8) & 0xff;
}

static bool find_instructions(const struct object *object, size_t entry, struct instructions *code)
{
    uint32_t address = entry_address(object, entry) + 4;
    if (word_at(object, address) == CANNOT_UNWIND)
        return false;
    if (!(word_at(object, address) >> 31))
        address = follow_offset(object, address);
    uint32_t word = word_at(object, address);
    if (word >> 24 == 0x80) /* the short compact model */
        *code = (struct instructions){object, address, 1, 4};
    else if (word >> 31) /* the long ones, with a count of further words */
        *code = (struct instructions){object, address, 2, 4 + 4 * (word >> 16 & 0xff)};
    else /* a personality routine's offset; GCC's and LLVM's then have such a count too */
        *code = (struct instructions){object, address + 4, 1,
                                      4 + 4 * (word_at(object, address + 4) >> 24)};
    return true;
}

static bool pop(struct arm_frame *frame, uint32_t registers)
{
    for (unsigned number = 0; number < ARM_REGISTERS; number++) {
        if (registers >> number & 1) {
            frame->saved_at[number] = frame->caller_stack;
            frame->caller_stack += 4;
        }
    }
    frame->saved |= registers;
    return registers != 0;
}

static int32_t long_stack_step(struct instructions *code)
{
    uint32_t words = 0;
    for (unsigned shift = 0, byte = 0x80; (byte & 0x80) && shift < 21; shift += 7) {
        byte = next_byte(code);
        words |= (byte & 0x7f) << shift;
    }
    return (int32_t)(0x204 + 4 * words);
}

static bool execute(struct arm_frame *frame, unsigned op, struct instructions *code)
{
    if (op >> 4 == 0x8)
        return pop(frame, ((op & 15) << 8 | next_byte(code)) << 4);
    if (op >> 4 == 0xa)
        return pop(frame, ((2U << (op & 7)) - 1) << 4 | (op >> 3 & 1) << ARM_LINK_REGISTER);
    if (op == 0xb1)
        return pop(frame, next_byte(code) & 15);
    if (op >> 4 == 0x9 && frame->saved == 0)
        *frame = (struct arm_frame){.base = op & 15};
    else if (op < 0x80)
        frame->caller_stack += (op & 0x40 ? -4 : 4) * (int32_t)((op & 0x3f) + 1);
    else if (op == 0xb2)
        frame->caller_stack += long_stack_step(code);
    /* The rest pop floating-point registers; the older forms add a word. */
    else if (op == 0xb3 || op == 0xc8 || op == 0xc9)
        frame->caller_stack += 8 * (int32_t)((next_byte(code) & 15) + 1) + (op == 0xb3 ? 4 : 0);
    else if (op >> 3 == 0xb8 >> 3 || op >> 3 == 0xd0 >> 3)
        frame->caller_stack += 8 * (int32_t)((op & 7) + 1) + (op < 0xc0 ? 4 : 0);
    else
        return false;
    return frame->caller_stack < INT32_MAX / 2;
}

bool arm_index_frame(const struct object *object, uint64_t address, struct arm_frame *frame)
{
    size_t low = SEARCH_COUNT_LEADING(arm_index_count(object), i,
                                      arm_index_function_start(object, i) <= address);
    struct instructions code;
    if (low == 0 || !find_instructions(object, low - 1, &code))
        return false;
    *frame = (struct arm_frame){.base = ARM_STACK_POINTER};
    for (unsigned op; (op = next_byte(&code)) != FINISH;)
        if (!execute(frame, op, &code))
            return false;
    return true;
}
