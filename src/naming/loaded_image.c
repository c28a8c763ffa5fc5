/* The segments go back to their places in the file, followed by section headers that are worked out
 * from the program headers. */
#include "naming/loaded_image.h"

#include "base/memory.h"

#include <link.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

enum {
    MOST_SEGMENTS = 32,
    LARGEST_BYTES = 1 << 30,
    PC_RELATIVE_INT32 = 0x1b /* how linkers point from .eh_frame_hdr to .eh_frame */
};

struct image {
    struct {
        ElfW(Ehdr) file;
        ElfW(Phdr) segments[MOST_SEGMENTS];
    } headers;
    uint64_t bias;
    char *bytes;
    size_t size;
    struct appendix {
        ElfW(Shdr) sections[MOST_SEGMENTS * 2 + 2];
        char names[MOST_SEGMENTS * 2 + 2][16];
    } appendix;
    uint16_t section_count;
};

static bool read_memory(pid_t pid, uint64_t address, void *buffer, size_t bytes)
{
    struct iovec local = {buffer, bytes}, remote = {(void *)(uintptr_t)address, bytes};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)bytes;
}

static bool read_segments(struct image *image, pid_t pid, uint64_t start)
{
    const ElfW(Ehdr) *file = &image->headers.file;
    if (!read_memory(pid, start, &image->headers, sizeof image->headers) ||
        memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 || file->e_phoff != sizeof *file ||
        file->e_phentsize != sizeof(ElfW(Phdr)) || file->e_phnum > MOST_SEGMENTS)
        return false;
    const ElfW(Phdr) *first = image->headers.segments, *end = first + file->e_phnum;
    image->size = sizeof image->headers;
    for (const ElfW(Phdr) *segment = end; segment-- > first;) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_offset > LARGEST_BYTES || segment->p_filesz > LARGEST_BYTES)
            return false;
        image->size = MAX(image->size, roundup(segment->p_offset + segment->p_filesz, 8));
        image->bias = start - (segment->p_vaddr - segment->p_offset);
    }
    image->bytes = memory_zeroed(image->size + sizeof image->appendix, 1);
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            read_memory(pid, image->bias + segment->p_vaddr, image->bytes + segment->p_offset,
                        segment->p_filesz);
    return true;
}

/* It reaches no further than its segment, and is empty outside any. */
static ElfW(Shdr) stretch_at(const struct image *image, uint64_t address, uint64_t bytes)
{
    for (size_t i = 0; i < image->headers.file.e_phnum; i++) {
        const ElfW(Phdr) *segment = &image->headers.segments[i];
        uint64_t within = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz)
            return (ElfW(Shdr)){.sh_addr = (uintptr_t)address,
                                .sh_offset = segment->p_offset + (size_t)within,
                                .sh_size = (size_t)MIN(bytes, segment->p_filesz - within)};
    }
    return (ElfW(Shdr)){0};
}

/* Each is linked to the one before. */
static void add_section(struct image *image, const char *name, uint32_t type, ElfW(Shdr) section)
{
    uint16_t index = image->section_count++;
    section.sh_name = index * sizeof *image->appendix.names;
    section.sh_type = type;
    section.sh_link = index - 1U;
    image->appendix.sections[index] = section;
    snprintf(image->appendix.names[index], sizeof *image->appendix.names, "%s", name);
}

/* glibc adds the bias to the addresses in the dynamic section, and musl does not. */
static uint64_t dynamic_value(const struct image *image, ElfW(Shdr) dynamic, long tag)
{
    ElfW(Dyn) entry;
    for (size_t at = 0; at + sizeof entry <= dynamic.sh_size; at += sizeof entry) {
        memcpy(&entry, image->bytes + dynamic.sh_offset + at, sizeof entry);
        if (entry.d_tag == tag)
            return entry.d_un.d_val - (entry.d_un.d_val >= image->bias ? image->bias : 0);
    }
    return 0;
}

/* The symbols have no size of their own, and end where the next table starts. */
static void add_symbols(struct image *image, ElfW(Shdr) dynamic)
{
    static const long tables[] = {DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_RELA, DT_REL};
    uint64_t start = dynamic_value(image, dynamic, DT_SYMTAB), bytes = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        bytes = MIN(bytes, dynamic_value(image, dynamic, tables[i]) - start);
    add_section(image, ".dynstr", SHT_STRTAB,
                stretch_at(image, dynamic_value(image, dynamic, DT_STRTAB),
                           dynamic_value(image, dynamic, DT_STRSZ)));
    add_section(image, ".dynsym", SHT_DYNSYM,
                stretch_at(image, start, bytes - bytes % sizeof(ElfW(Sym))));
}

static void add_frames(struct image *image, ElfW(Shdr) index)
{
    const char *bytes = image->bytes + index.sh_offset;
    int32_t distance;
    if (index.sh_size < 8 || bytes[1] != PC_RELATIVE_INT32)
        return;
    memcpy(&distance, bytes + 4, sizeof distance);
    add_section(image, ".eh_frame_hdr", SHT_PROGBITS, index);
    add_section(image, ".eh_frame", SHT_PROGBITS,
                stretch_at(image, index.sh_addr + 4 + (uint64_t)(int64_t)distance, UINT64_MAX));
}

static void add_sections(struct image *image)
{
    image->section_count = 1;
    add_section(image, ".shstrtab", SHT_STRTAB,
                (ElfW(Shdr)){.sh_offset = image->size + offsetof(struct appendix, names),
                             .sh_size = sizeof image->appendix.names});
    for (size_t i = 0; i < image->headers.file.e_phnum; i++) {
        const ElfW(Phdr) *segment = &image->headers.segments[i];
        ElfW(Shdr) stretch = stretch_at(image, segment->p_vaddr, segment->p_filesz);
        if (segment->p_type == PT_DYNAMIC)
            add_symbols(image, stretch);
        else if (segment->p_type == PT_GNU_EH_FRAME)
            add_frames(image, stretch);
        else if (segment->p_type == PT_NOTE)
            add_section(image, ".note", SHT_NOTE, stretch);
    }
    ElfW(Ehdr) *file = &image->headers.file;
    file->e_shoff = image->size;
    file->e_shentsize = sizeof(ElfW(Shdr));
    file->e_shnum = image->section_count;
    file->e_shstrndx = 1;
    memcpy(image->bytes, file, sizeof *file);
    memcpy(image->bytes + image->size, &image->appendix, sizeof image->appendix);
}

/* Where the first of the file's mappings that lead up to this one starts, or 0. */
static uint64_t find_start(pid_t pid, const struct mapping *wanted)
{
    FILE *maps = mappings_open(pid);
    uint64_t start = 0;
    char *line = NULL;
    size_t capacity = 0;
    for (struct mapping at;
         maps && mappings_next(maps, &line, &capacity, &at) && at.start <= wanted->start;)
        start = at.inode != wanted->inode ? 0 : start ? start : at.start;
    free(line);
    if (maps)
        fclose(maps);
    return start;
}

struct object *loaded_image_open(pid_t pid, const struct mapping *mapping,
                                 struct object_search *search)
{
    struct image image = {0};
    if (!read_segments(&image, pid, find_start(pid, mapping)))
        return NULL;
    add_sections(&image);
    struct error ignored;
    struct object *object = object_open_memory(
        mapping->path, image.bytes, image.size + sizeof image.appendix, search, &ignored);
    free(image.bytes);
    return object;
}
