#include "symbols/disassembly_private.h"

#include "base/memory.h"
#include "symbols/late_library.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>

#define TEXT_OF(number) #number
#define CAPSTONE_LIBRARY(major) "libcapstone.so." TEXT_OF(major)

struct arm_state {
    const struct object *object;
    void *library;
    __typeof__(&cs_disasm_iter) decode_next;
    csh arm, thumb; /* `thumb` is 0 for AArch64 */
    cs_insn *decoded;
};

static bool open_mode(void *library, cs_arch architecture, cs_mode mode, csh *handle)
{
    return LATE_FUNCTION(library, cs_open)(architecture, mode, handle) == CS_ERR_OK &&
           LATE_FUNCTION(library, cs_option)(*handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK;
}

static void arm_close(void *opaque)
{
    struct arm_state *state = opaque;
    if (state->decoded)
        LATE_FUNCTION(state->library, cs_free)(state->decoded, 1);
    if (state->arm)
        LATE_FUNCTION(state->library, cs_close)(&state->arm);
    if (state->thumb)
        LATE_FUNCTION(state->library, cs_close)(&state->thumb);
    free(state);
}

static void *arm_open(const struct object *object, enum assembly_syntax syntax, struct error *error)
{
    (void)syntax;
    void *library = late_library_open(CAPSTONE_LIBRARY(CS_API_MAJOR));
    struct arm_state *state = memory_zeroed(1, sizeof *state);
    *state = (struct arm_state){.object = object, .library = library};
    if (library && (object_info(object)->machine == EM_AARCH64
                        ? open_mode(library, CS_ARCH_ARM64, CS_MODE_ARM, &state->arm)
                        : open_mode(library, CS_ARCH_ARM, CS_MODE_ARM, &state->arm) &&
                              open_mode(library, CS_ARCH_ARM, CS_MODE_THUMB, &state->thumb))) {
        state->decode_next = LATE_FUNCTION(library, cs_disasm_iter);
        state->decoded = LATE_FUNCTION(library, cs_malloc)(state->arm);
    }
    if (state->decoded)
        return state;
    arm_close(state);
    error_set(error, "showing ARM machine code needs Capstone; install the package that has %s",
              CAPSTONE_LIBRARY(CS_API_MAJOR));
    return NULL;
}

static void classify_aarch64(const cs_insn *decoded, struct instruction *instruction)
{
    const cs_arm64 *detail = &decoded->detail->arm64;
    unsigned id = decoded->id;
    if (id == ARM64_INS_RET)
        instruction->kind = INSTRUCTION_RETURN;
    else if (id == ARM64_INS_BL || id == ARM64_INS_BLR)
        instruction->kind = INSTRUCTION_CALL;
    else if (id == ARM64_INS_BR || (id == ARM64_INS_B && detail->cc == ARM64_CC_INVALID))
        instruction->kind = INSTRUCTION_JUMP;
    else if (id == ARM64_INS_B || id == ARM64_INS_CBZ || id == ARM64_INS_CBNZ ||
             id == ARM64_INS_TBZ || id == ARM64_INS_TBNZ)
        instruction->kind = INSTRUCTION_CONDITIONAL_JUMP;
    else
        return;
    if (detail->op_count > 0 && detail->operands[detail->op_count - 1].type == ARM64_OP_IMM)
        instruction->target = (uint64_t)detail->operands[detail->op_count - 1].imm;
}

static bool is_register(const cs_arm_op *operand, int number)
{
    return operand->type == ARM_OP_REG && operand->reg == number;
}

static void classify_arm(const cs_insn *decoded, struct instruction *instruction)
{
    const cs_arm *detail = &decoded->detail->arm;
    if (detail->op_count == 0)
        return;
    const cs_arm_op *first = &detail->operands[0];
    const cs_arm_op *last = &detail->operands[detail->op_count - 1];
    unsigned id = decoded->id;
    bool tests_zero = id == ARM_INS_CBZ || id == ARM_INS_CBNZ;
    bool branches = id == ARM_INS_B || tests_zero;
    if (id == ARM_INS_BL || id == ARM_INS_BLX)
        instruction->kind = INSTRUCTION_CALL;
    else if ((id == ARM_INS_BX && is_register(first, ARM_REG_LR)) ||
             ((id == ARM_INS_POP || id == ARM_INS_LDM) && is_register(last, ARM_REG_PC)))
        instruction->kind = INSTRUCTION_RETURN;
    else if (branches || id == ARM_INS_BX || id == ARM_INS_TBB || id == ARM_INS_TBH ||
             (is_register(first, ARM_REG_PC) && (first->access & CS_AC_WRITE)))
        instruction->kind = tests_zero || (detail->cc != ARM_CC_AL && detail->cc != ARM_CC_INVALID)
                                ? INSTRUCTION_CONDITIONAL_JUMP
                                : INSTRUCTION_JUMP;
    if ((branches || instruction->kind == INSTRUCTION_CALL) && last->type == ARM_OP_IMM)
        instruction->target = (uint32_t)last->imm;
}

/* Where no symbol tells, code is taken to be Thumb, as armhf compilers emit, unless it looks like
 * A32: there nearly every aligned word starts with the condition "always". */
static bool seems_thumb(const uint8_t *code, size_t size, uint64_t address)
{
    enum {
        WORDS = 6
    };
    size_t unconditional = 0;
    for (size_t i = 0; i < WORDS && 4 * i + 3 < size; i++)
        unconditional += code[4 * i + 3] >> 4 == 0xe;
    return address % 4 != 0 || unconditional <= WORDS / 2;
}

static bool arm_decode(void *opaque, const uint8_t *code, size_t size,
                       struct instruction *instruction)
{
    struct arm_state *state = opaque;
    uint64_t address = instruction->address;
    enum code_kind kind = object_code_kind(state->object, address);
    bool thumb = state->thumb &&
                 (kind == CODE_UNKNOWN ? seems_thumb(code, size, address) : kind == CODE_THUMB);
    instruction->size = thumb || address % 4 != 0 ? 2 : 4;
    if (kind == CODE_DATA || !state->decode_next(thumb ? state->thumb : state->arm, &code, &size,
                                                 &address, state->decoded))
        return false;
    const cs_insn *decoded = state->decoded;
    instruction->size = (uint8_t)decoded->size;
    snprintf(instruction->text, sizeof instruction->text, "%.24s%s%.100s", decoded->mnemonic,
             decoded->op_str[0] ? " " : "", decoded->op_str);
    if (state->thumb)
        classify_arm(decoded, instruction);
    else
        classify_aarch64(decoded, instruction);
    return true;
}

const struct decoder arm_decoder = {arm_open, arm_close, arm_decode};
