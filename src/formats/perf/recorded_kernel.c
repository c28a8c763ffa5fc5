#include "formats/perf/recorded_kernel.h"

#include "base/memory.h"
#include "stacks/kernel_symbols.h"
#include "stacks/perf_cache.h"
#include "symbols/elf_file.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#define KERNEL_NAME "[kernel.kallsyms]"

/* Returns NULL if the kernel does not tell. */
static char *own_build_id(void)
{
    FILE *notes = fopen("/sys/kernel/notes", "re");
    char *build_id = NULL;
    char text[256];
    for (Elf32_Nhdr note; notes && !build_id && fread(&note, sizeof note, 1, notes) == 1;) {
        size_t name_bytes = (note.n_namesz + 3) & ~3U;
        size_t bytes = name_bytes + ((note.n_descsz + 3) & ~3U);
        if (bytes > sizeof text || fread(text, 1, bytes, notes) != bytes)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && memcmp(text, "GNU", 4) == 0)
            build_id = build_id_text(text + name_bytes, note.n_descsz);
    }
    if (notes)
        fclose(notes);
    return build_id;
}

static bool is_this_kernel(const struct recording *recording)
{
    const char *recorded = recording_build_id(recording, KERNEL_NAME);
    char *own = recorded ? own_build_id() : NULL;
    struct utsname system;
    bool is_same = own ? strcmp(own, recorded) == 0
                       : uname(&system) == 0 && recording->release && recording->machine &&
                             strcmp(recording->release, system.release) == 0 &&
                             strcmp(recording->machine, system.machine) == 0;
    free(own);
    return is_same;
}

void recorded_kernel_map(struct recorded_kernel *kernel, struct recording *recording,
                         const struct perf_mapping *mapping)
{
    if (kernel->landmark || strncmp(mapping->name.path, KERNEL_NAME, strlen(KERNEL_NAME)) != 0)
        return;
    kernel->landmark = memory_copy_text(mapping->name.path + strlen(KERNEL_NAME));
    kernel->landmark_address = mapping->code.file_offset;
    if (mapping->name.build_id)
        recording_add_build_id(recording, KERNEL_NAME, mapping->name.build_id);
}

void recorded_kernel_prepare(struct recorded_kernel *kernel, const struct recording *recording,
                             struct modules *modules)
{
    if (kernel->was_sampled)
        return;
    kernel->was_sampled = true;
    if (!kernel->landmark_address)
        return;
    for (size_t i = 0; modules->search && i < modules->search->sysroots.count; i++)
        VECTOR_PUSH(&kernel->places,
                    memory_format("%s" KERNEL_SYMBOLS_PATH, modules->search->sysroots.items[i]));
    if (!recording->release || is_this_kernel(recording))
        VECTOR_PUSH(&kernel->places, memory_copy_text(KERNEL_SYMBOLS_PATH));
    char *cached = perf_cache_path(recording_build_id(recording, KERNEL_NAME), "kallsyms");
    if (cached)
        VECTOR_PUSH(&kernel->places, cached);
    if (kernel->places.count)
        modules->kernel_symbols = kernel_symbols_open(kernel->places.items[0]);
}

bool recorded_kernel_settle(const struct recorded_kernel *kernel, const struct recording *recording,
                            struct modules *modules)
{
    for (size_t i = 0; i < kernel->places.count; i++) {
        if (i > 0)
            modules->kernel_symbols = kernel_symbols_open(kernel->places.items[i]);
        /* A file that was cut short does not name its kernel, so only the address vouches for ours.
         */
        bool may_move =
            recording->release || strcmp(kernel->places.items[i], KERNEL_SYMBOLS_PATH) != 0;
        if (kernel_symbols_align(modules->kernel_symbols, kernel->landmark,
                                 kernel->landmark_address, may_move))
            return true;
        kernel_symbols_close(modules->kernel_symbols);
        modules->kernel_symbols = NULL;
    }
    return false;
}

void recorded_kernel_identify_vdso(struct recording *recording)
{
    struct error ignored;
    if (recording_build_id(recording, OBJECT_VDSO_NAME) || !is_this_kernel(recording))
        return;
    struct object *vdso = object_open_vdso(&(struct object_search){.offline = true}, &ignored);
    if (vdso)
        recording_add_build_id(recording, OBJECT_VDSO_NAME, object_info(vdso)->build_id);
    object_close(vdso);
}

void recorded_kernel_free(struct recorded_kernel *kernel)
{
    for (size_t i = 0; i < kernel->places.count; i++)
        free(kernel->places.items[i]);
    VECTOR_FREE(&kernel->places);
    free(kernel->landmark);
}
