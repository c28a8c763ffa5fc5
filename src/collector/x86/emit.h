/* Encodings of the few instructions that collectors write themselves: the only home of opcode
 * bytes. None changes the flags unless it says so. The caller has made room. */
#ifndef FINEGRIND_COLLECTOR_X86_EMIT_H
#define FINEGRIND_COLLECTOR_X86_EMIT_H

#include "collector/emitter.h"
#include "collector/x86/registers.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_OPERAND_16 = 0x66,
    PREFIX_ADDRESS_32 = 0x67,
    PREFIX_REPNE = 0xf2,
    PREFIX_REP = 0xf3,
    JUMP_BYTES = 5,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
};

enum condition {
    CONDITION_NOT_BELOW = 3,
    CONDITION_BELOW = 2,
    CONDITION_EQUAL = 4,
    CONDITION_NOT_EQUAL = 5,
    CONDITION_SIGN = 8,
    CONDITION_ALWAYS = 16
};

enum short_branch {
    SHORT_IF = 0x70,
    SHORT_IF_RCX_ZERO = 0xe3,
    SHORT_ALWAYS = 0xeb
};

struct memory {
    int32_t displacement;
    uint8_t base, index; /* or NO_REGISTER */
    uint8_t scale_shift;
    uint8_t segment; /* a prefix, or 0 */
    bool address_32;
};

#define EMIT static inline __attribute__((always_inline))

EMIT struct memory memory_at(int base, int32_t displacement)
{
    return (struct memory){displacement, (uint8_t)base, NO_REGISTER, 0, 0, false};
}

EMIT struct memory memory_indexed(int base, int index, int scale_shift, int32_t displacement)
{
    return (struct memory){displacement, (uint8_t)base, (uint8_t)index, (uint8_t)scale_shift, 0,
                           false};
}

EMIT bool fits_32(int64_t value)
{
    return value == (int32_t)value;
}

EMIT void emit_8(struct emitter *e, unsigned value)
{
    *e->at++ = (uint8_t)value;
}

EMIT void emit_32(struct emitter *e, uint32_t value)
{
    __builtin_memcpy(e->at, &value, sizeof value);
    e->at += sizeof value;
}

/* One instruction's bytes; 16 must be readable. */
EMIT void emit_copy(struct emitter *e, const uint8_t *bytes, size_t count)
{
    __builtin_memcpy(e->at, bytes, 16);
    e->at += count;
}

/* ModRM and what follows it. */
EMIT void emit_address(struct emitter *e, int field, struct memory m)
{
    bool has_base = m.base != NO_REGISTER;
    bool has_index = m.index != NO_REGISTER;
    bool short_displacement = m.displacement == (int8_t)m.displacement;
    unsigned mode = !has_base || (!m.displacement && (m.base & 7) != RBP) ? 0
                    : short_displacement                                  ? 1
                                                                          : 2;
    bool needs_sib = has_index || !has_base || (m.base & 7) == RSP;
    emit_8(e, mode << 6 | (field & 7U) << 3 | (needs_sib ? RSP : m.base & 7U));
    if (needs_sib)
        emit_8(e, (unsigned)m.scale_shift << 6 | (has_index ? m.index & 7U : RSP) << 3 |
                      (has_base ? m.base & 7U : RBP));
    if (mode == 1)
        emit_8(e, (unsigned)m.displacement);
    else if (mode == 2 || !has_base)
        emit_32(e, (uint32_t)m.displacement);
}

/* An opcode above 0xff lies behind 0x0f. NO_REGISTER has bit 3 clear. */
EMIT void emit_operation(struct emitter *e, bool wide, unsigned opcode, int field, struct memory m)
{
    if (m.segment)
        emit_8(e, m.segment);
    if (m.address_32)
        emit_8(e, PREFIX_ADDRESS_32);
    unsigned rex =
        (unsigned)wide << 3 | (field & 8U) >> 1 | (m.index & 8U) >> 2 | (m.base & 8U) >> 3;
    if (rex)
        emit_8(e, 0x40 | rex);
    if (opcode > 0xff)
        emit_8(e, 0x0f);
    emit_8(e, opcode);
    emit_address(e, field, m);
}

EMIT void emit_on_registers(struct emitter *e, bool wide, unsigned opcode, int field, int operand)
{
    unsigned rex = (unsigned)wide << 3 | (field & 8U) >> 1 | (operand & 8U) >> 3;
    if (rex)
        emit_8(e, 0x40 | rex);
    if (opcode > 0xff)
        emit_8(e, 0x0f);
    emit_8(e, opcode);
    emit_8(e, 0xc0 | (field & 7U) << 3 | (operand & 7U));
}

EMIT void emit_with_register(struct emitter *e, bool wide, unsigned opcode, int operand)
{
    if (wide || operand >= R8)
        emit_8(e, 0x40 | (unsigned)wide << 3 | (unsigned)operand >> 3);
    emit_8(e, opcode | (operand & 7U));
}

EMIT void x86_load(struct emitter *e, int to, struct memory from)
{
    emit_operation(e, true, 0x8b, to, from);
}

EMIT void x86_load_32(struct emitter *e, int to, struct memory from)
{
    emit_operation(e, false, 0x8b, to, from);
}

EMIT void x86_load_byte(struct emitter *e, int to, struct memory from)
{
    emit_operation(e, false, 0x1b6, to, from);
}

EMIT void x86_load_signed_byte(struct emitter *e, int to, struct memory from)
{
    emit_operation(e, false, 0x1be, to, from);
}

EMIT void x86_load_signed_32(struct emitter *e, int to, struct memory from)
{
    emit_operation(e, true, 0x63, to, from);
}

EMIT void x86_store(struct emitter *e, struct memory to, int from)
{
    emit_operation(e, true, 0x89, from, to);
}

EMIT void x86_store_32(struct emitter *e, struct memory to, int from)
{
    emit_operation(e, false, 0x89, from, to);
}

EMIT void x86_store_16(struct emitter *e, struct memory to, int from)
{
    emit_8(e, PREFIX_OPERAND_16);
    x86_store_32(e, to, from);
}

EMIT void x86_store_constant_8(struct emitter *e, struct memory to, uint8_t value)
{
    emit_operation(e, false, 0xc6, 0, to);
    emit_8(e, value);
}

EMIT void x86_store_constant(struct emitter *e, bool wide, struct memory to, uint32_t value)
{
    emit_operation(e, wide, 0xc7, 0, to);
    emit_32(e, value);
}

EMIT void x86_lea(struct emitter *e, int to, struct memory address)
{
    emit_operation(e, true, 0x8d, to, address);
}

EMIT void x86_lea_32(struct emitter *e, int to, struct memory address)
{
    emit_operation(e, false, 0x8d, to, address);
}

/* For a rip-relative `lea` or load within reach. */
EMIT void emit_relative(struct emitter *e, unsigned opcode, int to, uint64_t address)
{
    emit_8(e, 0x48 | (to & 8U) >> 1);
    emit_8(e, opcode);
    emit_8(e, (to & 7U) << 3 | RBP);
    emit_32(e, (uint32_t)(address - (uint64_t)e->at - 4));
}

/* Whether an instruction that starts here can address it relative to rip. */
EMIT bool x86_reaches(const struct emitter *e, uint64_t address)
{
    int64_t distance = (int64_t)(address - (uint64_t)e->at);
    return fits_32(distance) && fits_32(distance - 256);
}

EMIT void x86_move(struct emitter *e, int to, int from)
{
    emit_on_registers(e, true, 0x8b, to, from);
}

EMIT void x86_move_32(struct emitter *e, int to, int from)
{
    emit_on_registers(e, false, 0x8b, to, from);
}

/* These two keep the rest of the register. */
EMIT void x86_clear_cl(struct emitter *e)
{
    emit_with_register(e, false, 0xb0, RCX);
    emit_8(e, 0);
}

EMIT void x86_move_constant_16(struct emitter *e, int to, uint16_t value)
{
    emit_8(e, PREFIX_OPERAND_16);
    emit_with_register(e, false, 0xb8, to);
    emit_8(e, value);
    emit_8(e, value >> 8);
}

/* The constant is the instruction's last 8 bytes. */
EMIT void x86_move_constant_64(struct emitter *e, int to, uint64_t value)
{
    emit_with_register(e, true, 0xb8, to);
    emit_32(e, (uint32_t)value);
    emit_32(e, (uint32_t)(value >> 32));
}

EMIT void x86_move_constant(struct emitter *e, int to, uint64_t value)
{
    if (value <= UINT32_MAX) {
        emit_with_register(e, false, 0xb8, to);
        emit_32(e, (uint32_t)value);
    } else if (x86_reaches(e, value)) {
        emit_relative(e, 0x8d, to, value);
    } else {
        x86_move_constant_64(e, to, value);
    }
}

EMIT void x86_load_absolute(struct emitter *e, int to, uint64_t address)
{
    if (fits_32((int64_t)address)) {
        x86_load(e, to, memory_at(NO_REGISTER, (int32_t)address));
    } else if (x86_reaches(e, address)) {
        emit_relative(e, 0x8b, to, address);
    } else {
        x86_move_constant_64(e, to, address);
        x86_load(e, to, memory_at(to, 0));
    }
}

EMIT void x86_not(struct emitter *e, int operand)
{
    emit_on_registers(e, true, 0xf7, 2, operand);
}

EMIT void x86_load_16(struct emitter *e, int to, struct memory from)
{
    emit_operation(e, false, 0x1b7, to, from);
}

EMIT void x86_move_if(struct emitter *e, unsigned condition, int to, int from)
{
    emit_on_registers(e, true, 0x140 | condition, to, from);
}

EMIT void x86_load_if(struct emitter *e, unsigned condition, bool wide, int to, struct memory from)
{
    emit_operation(e, wide, 0x140 | condition, to, from);
}

EMIT void x86_move_ch_to_ecx(struct emitter *e)
{
    emit_on_registers(e, false, 0x1b6, RCX, 5);
}

/* These two keep the rest of the register. */
EMIT void x86_move_ch_to_cx(struct emitter *e)
{
    emit_8(e, PREFIX_OPERAND_16);
    x86_move_ch_to_ecx(e);
}

EMIT void x86_lea_16(struct emitter *e, int to, struct memory address)
{
    emit_8(e, PREFIX_OPERAND_16);
    x86_lea_32(e, to, address);
}

/* ecx = cl or cx. */
EMIT void x86_narrow_rcx(struct emitter *e, bool to_byte)
{
    emit_on_registers(e, false, to_byte ? 0x1b6 : 0x1b7, RCX, RCX);
}

/* crc32 ecx, r11d */
EMIT void x86_hash_r11_into_rcx(struct emitter *e)
{
    emit_32(e, 0x380f41f2);
    emit_8(e, 0xf1);
    emit_8(e, 0xcb);
}

EMIT void x86_push(struct emitter *e, int from)
{
    emit_with_register(e, false, 0x50, from);
}

EMIT void x86_pop(struct emitter *e, int to)
{
    emit_with_register(e, false, 0x58, to);
}

/* Of 1 to 5 bytes. */
EMIT void x86_nop(struct emitter *e, unsigned bytes)
{
    static const char forms[][8] = {"\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00",
                                    "\x0f\x1f\x44\x00\x00"};
    __builtin_memcpy(e->at, forms[bytes - 1], sizeof *forms);
    e->at += bytes;
}

EMIT void x86_return(struct emitter *e)
{
    emit_8(e, 0xc3);
}

EMIT void x86_jump_memory(struct emitter *e, struct memory target)
{
    emit_operation(e, false, 0xff, 4, target);
}

EMIT void x86_jump_register(struct emitter *e, int target)
{
    emit_on_registers(e, false, 0xff, 4, target);
}

EMIT void x86_call_register(struct emitter *e, int target)
{
    emit_on_registers(e, false, 0xff, 2, target);
}

/* Stores xmm, ymm or zmm number `from` behind GS; `bytes` says which. */
EMIT void x86_store_vector(struct emitter *e, struct memory to, unsigned from, unsigned bytes)
{
    emit_8(e, PREFIX_GS);
    if (from < 16 && bytes <= 32) {
        emit_8(e, 0xc5);
        emit_8(e, (from & 8 ? 0 : 0x80) | 0x7a | (bytes == 32 ? 4 : 0));
    } else {
        emit_8(e, 0x62);
        emit_8(e, (from & 8 ? 0 : 0x80) | (from & 16 ? 0 : 0x10) | 0x61);
        emit_8(e, 0x7e);
        emit_8(e, 0x08 | bytes / 32 << 5);
    }
    emit_8(e, 0x7f);
    emit_address(e, (int)from, to);
}

/* A displacement may be changed while other threads run it, which is atomic only within one cache
 * line. */
EMIT void emit_padding(struct emitter *e, unsigned bytes_before_displacement)
{
    unsigned to_line_end = -((uintptr_t)e->at + bytes_before_displacement) % 64;
    if (to_line_end && to_line_end < 4)
        x86_nop(e, to_line_end);
}

/* Each of these returns the displacement's place, for x86_retarget. */
EMIT uint8_t *emit_branch(struct emitter *e, unsigned opcode, const void *target)
{
    emit_padding(e, opcode > 0xff ? 2 : 1);
    if (opcode > 0xff)
        emit_8(e, 0x0f);
    emit_8(e, opcode);
    emit_32(e, (uint32_t)((const uint8_t *)target - e->at - 4));
    return e->at - 4;
}

EMIT uint8_t *x86_jump(struct emitter *e, const void *target)
{
    return emit_branch(e, OPCODE_JUMP, target);
}

EMIT uint8_t *x86_jump_if(struct emitter *e, unsigned condition, const void *target)
{
    return emit_branch(e, 0x180 | condition, target);
}

EMIT uint8_t *x86_call(struct emitter *e, const void *target)
{
    return emit_branch(e, OPCODE_CALL, target);
}

/* For a target that is already there and stays. Its place need not be padded, and may be short. */
EMIT void x86_jump_for_good(struct emitter *e, unsigned condition, const uint8_t *target)
{
    bool is_plain = condition == CONDITION_ALWAYS;
    ptrdiff_t distance = target - (e->at + 2);
    if (distance == (int8_t)distance) {
        emit_8(e, is_plain ? SHORT_ALWAYS : SHORT_IF | condition);
        emit_8(e, (unsigned)distance);
        return;
    }
    if (!is_plain)
        emit_8(e, 0x0f);
    emit_8(e, is_plain ? OPCODE_JUMP : 0x80 | condition);
    emit_32(e, (uint32_t)(target - e->at - 4));
}

EMIT void x86_patch(uint8_t *displacement, uint32_t value)
{
    __asm__ volatile("movl %1, (%0)" : : "r"(displacement), "r"(value) : "memory");
}

EMIT void x86_retarget(uint8_t *displacement, const void *target)
{
    x86_patch(displacement, (uint32_t)((const uint8_t *)target - displacement - 4));
}

EMIT const uint8_t *x86_branch_target(const uint8_t *displacement)
{
    int32_t value;
    __builtin_memcpy(&value, displacement, sizeof value);
    return displacement + 4 + value;
}

/* A short forward branch. x86_land makes it arrive at the next instruction. */
EMIT uint8_t *x86_skip(struct emitter *e, unsigned opcode)
{
    emit_8(e, opcode);
    emit_8(e, 0);
    return e->at;
}

EMIT void x86_land(const struct emitter *e, uint8_t *skip)
{
    skip[-1] = (uint8_t)(e->at - skip);
}

/* `loop`, to a near jump that lies within a `nop` for the way that runs on. Changes rcx. */
EMIT uint8_t *x86_jump_unless_rcx_is_one(struct emitter *e, const void *target)
{
    emit_padding(e, 6);
    emit_8(e, 0xe2);
    emit_32(e, 0x841f0f03);
    return x86_jump(e, target);
}

/* All of the following change the flags. */

EMIT void x86_increment(struct emitter *e, int operand)
{
    emit_on_registers(e, true, 0xff, 0, operand);
}

EMIT void x86_increment_memory(struct emitter *e, struct memory operand)
{
    emit_operation(e, true, 0xff, 0, operand);
}

EMIT void x86_add_constant(struct emitter *e, struct memory to, int32_t value)
{
    emit_operation(e, true, value == (int8_t)value ? 0x83 : 0x81, 0, to);
    if (value == (int8_t)value)
        emit_8(e, (unsigned)value);
    else
        emit_32(e, (uint32_t)value);
}

EMIT void x86_and_constant(struct emitter *e, struct memory operand, int8_t bits)
{
    emit_operation(e, true, 0x83, 4, operand);
    emit_8(e, (uint8_t)bits);
}

EMIT void x86_shift_right(struct emitter *e, bool wide, int operand, unsigned bits)
{
    emit_on_registers(e, wide, 0xc1, 5, operand);
    emit_8(e, bits);
}

EMIT void x86_shift_left(struct emitter *e, int operand, unsigned bits)
{
    emit_on_registers(e, true, 0xc1, 4, operand);
    emit_8(e, bits);
}

enum operation {
    OPERATION_ADD = 0,
    OPERATION_OR = 1,
    OPERATION_ADD_WITH_CARRY = 2,
    OPERATION_SUBTRACT_WITH_BORROW = 3,
    OPERATION_AND = 4,
    OPERATION_SUBTRACT = 5,
    OPERATION_XOR = 6,
    OPERATION_COMPARE = 7
};

EMIT void x86_operate(struct emitter *e, enum operation operation, int operand, int32_t value)
{
    emit_on_registers(e, true, value == (int8_t)value ? 0x83 : 0x81, (int)operation, operand);
    if (value == (int8_t)value)
        emit_8(e, (unsigned)value);
    else
        emit_32(e, (uint32_t)value);
}

EMIT void x86_operate_on_al(struct emitter *e, enum operation operation, uint8_t value)
{
    emit_8(e, operation << 3 | 4);
    emit_8(e, value);
}

EMIT void x86_operate_on_byte(struct emitter *e, enum operation operation, struct memory operand,
                              int8_t value)
{
    emit_operation(e, false, 0x80, (int)operation, operand);
    emit_8(e, (uint8_t)value);
}

EMIT void x86_operate_on(struct emitter *e, enum operation operation, int left, int right)
{
    emit_on_registers(e, true, operation << 3 | 3, left, right);
}

EMIT void x86_operate_with_memory(struct emitter *e, enum operation operation, bool wide, int left,
                                  struct memory right)
{
    emit_operation(e, wide, operation << 3 | 3, left, right);
}

EMIT void x86_operate_on_memory_32(struct emitter *e, enum operation operation, struct memory left,
                                   int right)
{
    emit_operation(e, false, operation << 3 | 1, right, left);
}

EMIT void x86_multiply_32(struct emitter *e, int to, int from, uint32_t factor)
{
    emit_on_registers(e, false, 0x69, to, from);
    emit_32(e, factor);
}

EMIT void x86_multiply(struct emitter *e, int to, int factor)
{
    emit_on_registers(e, true, 0x1af, to, factor);
}

EMIT void x86_multiply_by_memory(struct emitter *e, int to, struct memory factor)
{
    emit_operation(e, true, 0x1af, to, factor);
}

EMIT void x86_set_carry(struct emitter *e)
{
    emit_8(e, 0xf9);
}

EMIT void x86_test_32(struct emitter *e, int operand)
{
    emit_on_registers(e, false, 0x85, operand, operand);
}

EMIT void x86_test_al(struct emitter *e)
{
    emit_on_registers(e, false, 0x84, RAX, RAX);
}

EMIT void x86_subtract_from_memory(struct emitter *e, struct memory from, int value)
{
    emit_operation(e, true, 0x29, value, from);
}

EMIT void x86_add_from_memory(struct emitter *e, int to, struct memory from)
{
    emit_operation(e, true, 0x03, to, from);
}

EMIT void x86_subtract_memory(struct emitter *e, int from, struct memory amount)
{
    emit_operation(e, true, 0x2b, from, amount);
}

/* xor on 32 bits, which sets the flags as it would on 64. */
EMIT void x86_clear(struct emitter *e, int operand)
{
    emit_on_registers(e, false, 0x31, operand, operand);
}

/* bextr, on 32 bits of one of the first 8 registers into another. */
EMIT void x86_extract_bits(struct emitter *e, int to, int from, int control)
{
    emit_32(e, 0xf700e2c4 | (~(unsigned)control & 15) << 19);
    emit_8(e, 0xc0 | (unsigned)to << 3 | (unsigned)from);
}

EMIT void x86_compare(struct emitter *e, int left, int right)
{
    emit_on_registers(e, true, 0x3b, left, right);
}

EMIT void x86_compare_memory(struct emitter *e, int left, struct memory right)
{
    emit_operation(e, true, 0x3b, left, right);
}

EMIT void x86_compare_relative(struct emitter *e, int left, uint64_t address)
{
    emit_relative(e, 0x3b, left, address);
}

/* `bytes` is 1 or 4. */
EMIT void x86_compare_constant(struct emitter *e, struct memory m, unsigned bytes, uint32_t value)
{
    emit_operation(e, false, bytes == 1 ? 0x80 : 0x81, 7, m);
    if (bytes == 1)
        emit_8(e, value);
    else
        emit_32(e, value);
}

/* lahf; seto al */
EMIT void x86_flags_to_rax(struct emitter *e)
{
    emit_32(e, 0xc0900f9f);
}

/* add al, 0x7f; sahf */
EMIT void x86_flags_from_rax(struct emitter *e)
{
    emit_8(e, 0x04);
    emit_8(e, 0x7f);
    emit_8(e, 0x9e);
}

#endif
