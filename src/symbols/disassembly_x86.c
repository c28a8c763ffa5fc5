#include "symbols/disassembly_private.h"

#ifndef FINEGRIND_BOARD

#include "base/memory.h"

#include <Zydis/Zydis.h>

struct x86_state {
    ZydisDecoder decoder;
    ZydisFormatter formatter;
};

static void *x86_open(const struct object *object, enum assembly_syntax syntax, struct error *error)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } style[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
    };
    (void)object;
    (void)error;
    struct x86_state *state = memory_zeroed(1, sizeof *state);
    ZydisDecoderInit(&state->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatterInit(&state->formatter, syntax == SYNTAX_INTEL ? ZYDIS_FORMATTER_STYLE_INTEL
                                                                 : ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < COUNT_OF(style); i++)
        ZydisFormatterSetProperty(&state->formatter, style[i].property, style[i].value);
    return state;
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return INSTRUCTION_CALL;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return INSTRUCTION_JUMP;
    case ZYDIS_CATEGORY_COND_BR:
        return INSTRUCTION_CONDITIONAL_JUMP;
    case ZYDIS_CATEGORY_RET:
        return INSTRUCTION_RETURN;
    default:
        return INSTRUCTION_PLAIN;
    }
}

static bool x86_decode(void *opaque, const uint8_t *code, size_t size,
                       struct instruction *instruction)
{
    struct x86_state *state = opaque;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    instruction->size = 1;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&state->decoder, code, size, &decoded, operands)) ||
        !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
            &state->formatter, &decoded, operands, decoded.operand_count_visible, instruction->text,
            sizeof instruction->text, instruction->address, NULL)))
        return false;
    instruction->size = decoded.length;
    instruction->kind = kind_of(&decoded);
    if (decoded.raw.imm[0].is_relative)
        instruction->target =
            instruction->address + decoded.length + (uint64_t)decoded.raw.imm[0].value.s;
    return true;
}

const struct decoder x86_decoder = {x86_open, free, x86_decode};

#endif
