#include "symbols/call_frames.h"

#include "base/memory.h"
#include "symbols/debug_info.h"

struct call_frames {
    Dwarf_CFI *eh_frame;
    bool has_debug_frame;
};

static struct call_frames *open_frames(struct object *object)
{
    struct call_frames *frames = memory_zeroed(1, sizeof *frames);
    struct elf_section section;
    pthread_mutex_lock(&object->elf_lock);
    frames->eh_frame = dwarf_getcfi_elf(object->file->elf);
    frames->has_debug_frame = elf_file_find_section(
        object->debug_file ? object->debug_file : object->file, ".debug_frame", &section);
    pthread_mutex_unlock(&object->elf_lock);
    return frames;
}

void call_frames_prepare(struct object *object)
{
    if (!object->call_frames)
        object->call_frames = open_frames(object);
}

Dwarf_Frame *call_frames_find(struct object *object, uint64_t address)
{
    call_frames_prepare(object);
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(object->call_frames->eh_frame, address, &frame) == 0)
        return frame;
    if (!object->call_frames->has_debug_frame)
        return NULL;
    lines_prepare(object);
    Dwarf_CFI *debug_frame = dwarf_getcfi(debug_info_of(object)->own.dwarf);
    return dwarf_cfi_addrframe(debug_frame, address, &frame) == 0 ? frame : NULL;
}

void call_frames_close(struct call_frames *frames)
{
    if (frames)
        dwarf_cfi_end(frames->eh_frame);
    free(frames);
}
