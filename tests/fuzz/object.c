/* Opens the input as an ELF object and asks everything about its first addresses. */
#include "symbols/arm_index.h"
#include "symbols/call_frames.h"
#include "symbols/call_site.h"
#include "symbols/disassembly.h"
#include "symbols/lines.h"
#include "symbols/names.h"

#include <string.h>

enum {
    BYTES_ASKED = 600
};

static volatile size_t sink;

static void touch_file(const char *file)
{
    sink += file ? strlen(file) : 0;
}

static void ask_about(struct object *object, struct disassembler *disassembler, uint64_t address)
{
    const struct object_function *function = object_function_at(object, address);
    if (function && function->start == address)
        free(name_of_symbol(function->raw_name, true));
    object_unnamed_function_at(object, address);
    touch_file(lines_find(object, address).file);
    touch_file(lines_find_definition(object, address).file);
    for (uint32_t frame = lines_find_inlined(object, address); frame != LINES_NO_FRAME;) {
        struct inlined_frame found = lines_inlined_frame(object, frame);
        sink += strlen(found.name);
        touch_file(found.file);
        touch_file(found.call.file);
        frame = found.parent;
    }
    free(call_frames_find(object, address));
    arm_index_frame(object, address, &(struct arm_frame){0});
    call_site_before(object, address, &(struct call_site){0});
    struct instruction instruction;
    if (disassembler && disassembler_decode(disassembler, address, &instruction))
        free(disassembler_name_target(disassembler, instruction.target));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct object *object =
        object_open_memory("input", data, size, &(struct object_search){.offline = true}, &error);
    if (!object)
        return 0;
    struct disassembler *disassembler = disassembler_open(object, SYNTAX_ATT, &error);
    for (uint64_t offset = 0; offset < BYTES_ASKED; offset += 4)
        ask_about(object, disassembler, object_info(object)->text.start + offset);
    disassembler_close(disassembler);
    object_close(object);
    return 0;
}
