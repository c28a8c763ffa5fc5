#include "symbols/disassembly_private.h"

#include "base/memory.h"
#include "symbols/names.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct disassembler {
    struct object *object;
    const struct decoder *decoder;
    void *state;
};

static const struct decoder *decoder_for(uint32_t machine)
{
#ifndef FINEGRIND_BOARD
    if (machine == EM_X86_64)
        return &x86_decoder;
#endif
    return machine == EM_ARM || machine == EM_AARCH64 ? &arm_decoder : NULL;
}

struct disassembler *disassembler_open(struct object *object, enum assembly_syntax syntax,
                                       struct error *error)
{
    const struct object_info *info = object_info(object);
    const struct decoder *decoder = decoder_for(info->machine);
    if (!decoder) {
        error_set(error, "this build cannot show the machine code of %s (ELF machine %u)",
                  info->path, info->machine);
        return NULL;
    }
    void *state = decoder->open(object, syntax, error);
    if (!state)
        return NULL;
    struct disassembler *disassembler = memory_zeroed(1, sizeof *disassembler);
    *disassembler = (struct disassembler){object, decoder, state};
    return disassembler;
}

void disassembler_close(struct disassembler *disassembler)
{
    if (disassembler)
        disassembler->decoder->close(disassembler->state);
    free(disassembler);
}

static void describe_data(const uint8_t *code, size_t available, struct instruction *instruction)
{
    static const char *const directives[] = {[1] = ".byte", [2] = ".short", [4] = ".word"};
    if (instruction->size > available)
        instruction->size = 1;
    uint32_t value = 0;
    memcpy(&value, code, instruction->size);
    snprintf(instruction->text, sizeof instruction->text, "%s 0x%0*" PRIx32,
             directives[instruction->size], 2 * instruction->size, value);
    instruction->kind = INSTRUCTION_DATA;
}

bool disassembler_decode(struct disassembler *disassembler, uint64_t address,
                         struct instruction *instruction)
{
    size_t available;
    const uint8_t *code = object_bytes(disassembler->object, address, &available);
    if (!code)
        return false;
    *instruction = (struct instruction){.address = address};
    if (!disassembler->decoder->decode(disassembler->state, code, available, instruction))
        describe_data(code, available, instruction);
    memcpy(instruction->bytes, code, instruction->size);
    return true;
}

char *disassembler_name_target(struct disassembler *disassembler, uint64_t target)
{
    struct object *object = disassembler->object;
    const struct object_function *function = object_function_at(object, target);
    uint64_t start = function ? function->start : 0;
    const char *raw_name =
        function ? function->raw_name : object_stub_target(object, target, &start);
    if (!raw_name)
        return NULL;
    char *name = name_of_symbol(raw_name, true);
    const char *suffix = function ? "" : "@plt";
    char *text = target == start ? memory_format("%s%s", name, suffix)
                                 : memory_format("%s%s+0x%" PRIx64, name, suffix, target - start);
    free(name);
    return text;
}
