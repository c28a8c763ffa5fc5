#include "report/machine_code.h"

#include "base/memory.h"

const struct code *machine_code_open(struct machine_code *all, uint32_t index)
{
    const struct profile *profile = all->profile;
    if (!all->codes)
        all->codes = memory_zeroed(profile->objects.count, sizeof *all->codes);
    struct code *code = &all->codes[index];
    if (code->tried)
        return code;
    code->tried = true;
    struct profile_object object = profile->objects.items[index];
    if (object.path == PROFILE_UNKNOWN) {
        code->problem = memory_copy_text("the profile does not say which file holds this code");
        return code;
    }
    struct error error;
    bool has_build_id = object.build_id != PROFILE_UNKNOWN;
    code->object = object_open_recorded(
        profile_name(profile, object.path),
        has_build_id ? profile_name(profile, object.build_id) : NULL, all->search, &error);
    if (code->object)
        code->disassembler = disassembler_open(code->object, all->syntax, &error);
    if (!code->disassembler)
        code->problem = memory_copy_text(error.message);
    if (code->object)
        code->doubt = source_binary_doubt(all->sources, index, object_info(code->object)->path);
    return code;
}

char *machine_code_describe(const struct code *code, uint64_t address, size_t *size)
{
    struct instruction instruction;
    if (!code->disassembler || !disassembler_decode(code->disassembler, address, &instruction))
        return NULL;
    *size = instruction.size;
    char *target = instruction.kind == INSTRUCTION_CALL && instruction.target
                       ? disassembler_name_target(code->disassembler, instruction.target)
                       : NULL;
    char *text = target ? memory_format("%s <%s>", instruction.text, target)
                        : memory_copy_text(instruction.text);
    free(target);
    return text;
}

void machine_code_free(struct machine_code *all)
{
    for (size_t i = 0; all->codes && i < all->profile->objects.count; i++) {
        if (all->codes[i].disassembler)
            disassembler_close(all->codes[i].disassembler);
        if (all->codes[i].object)
            object_close(all->codes[i].object);
        free(all->codes[i].problem);
    }
    free(all->codes);
}
