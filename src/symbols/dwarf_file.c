#include "symbols/dwarf_file.h"

#include "base/memory.h"
#include "base/vector.h"

#include <dwarf.h>
#include <libdeflate.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
    COMPRESSED_WITH_ZSTD = 2,    /* ELFCOMPRESS_ZSTD, which older headers lack */
    HIGHEST_RATIO = 1032,        /* of deflate; a header that claims more is damaged */
    WORTH_A_THREAD = 256 * 1024, /* inflated bytes */
    HUGE_PAGE = 2 * 1024 * 1024
};

struct packed_section {
    struct elf_section section;
    const uint8_t *packed;
    size_t packed_bytes, offset, bytes;
    uint32_t method;
    bool inflated;
};

struct inflation {
    VECTOR(struct packed_section) sections;
    char *memory;
    size_t bytes;
    atomic_size_t next;
    bool source_is_mapped;
};

static bool is_needed(const char *name)
{
    static const char *const needed[] = {"aranges",     "info", "abbrev", "line",
                                         "line_str",    "str",  "ranges", "rnglists",
                                         "str_offsets", "addr", "frame",  "cu_index"};
    name = strchr(name, '_') + 1;
    size_t length = strcspn(name, "."); /* before ".dwo" */
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (strlen(needed[i]) == length && memcmp(name, needed[i], length) == 0)
            return true;
    return false;
}

static void hide(struct elf_section *section)
{
    section->header.sh_type = SHT_NOBITS;
    gelf_update_shdr(section->handle, &section->header);
}

static bool add_packed(struct inflation *inflation, const struct elf_file *file,
                       const struct elf_section *section)
{
    const uint8_t *stored = elf_file_section_bytes(file, &section->header);
    size_t header_bytes = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    GElf_Chdr header;
    if (!stored || !gelf_getchdr(section->handle, &header) ||
        header.ch_size / HIGHEST_RATIO > section->header.sh_size ||
        header.ch_size > SIZE_MAX / 2 - inflation->bytes)
        return false;
    struct packed_section packed = {.section = *section,
                                    .packed = stored + header_bytes,
                                    .packed_bytes = section->header.sh_size - header_bytes,
                                    .offset = inflation->bytes,
                                    .bytes = header.ch_size,
                                    .method = header.ch_type};
    VECTOR_PUSH(&inflation->sections, packed);
    /* The gap leaves a NUL after every string section. */
    inflation->bytes += (packed.bytes + 64) & ~(size_t)63;
    return true;
}

/* They need not count as this process's memory any longer. */
static void unmap_pages(const uint8_t *start, size_t bytes)
{
    size_t page = (size_t)getpagesize(), skipped = -(uintptr_t)start % page;
    if (bytes > skipped)
        madvise((void *)(start + skipped), (bytes - skipped) / page * page, MADV_DONTNEED);
}

static void *inflate_sections(void *argument)
{
    struct inflation *inflation = argument;
    struct libdeflate_decompressor *deflate = libdeflate_alloc_decompressor();
    for (size_t i; deflate && (i = inflation->next++) < inflation->sections.count;) {
        struct packed_section *it = &inflation->sections.items[i];
        char *out = inflation->memory + it->offset;
        if (it->method == ELFCOMPRESS_ZLIB)
            it->inflated = libdeflate_zlib_decompress(deflate, it->packed, it->packed_bytes, out,
                                                      it->bytes, NULL) == LIBDEFLATE_SUCCESS;
        else if (it->method == COMPRESSED_WITH_ZSTD)
            it->inflated =
                ZSTD_decompress(out, it->bytes, it->packed, it->packed_bytes) == it->bytes;
        if (inflation->source_is_mapped)
            unmap_pages(it->packed, it->packed_bytes);
    }
    libdeflate_free_decompressor(deflate);
    return NULL;
}

static int compare_largest_first(const void *left, const void *right)
{
    size_t left_bytes = ((const struct packed_section *)left)->bytes;
    size_t right_bytes = ((const struct packed_section *)right)->bytes;
    return (left_bytes < right_bytes) - (left_bytes > right_bytes);
}

static void inflate_all(struct inflation *inflation, struct dwarf_file *file)
{
    /* With small pages, faulting the memory in takes a quarter as long as inflating. */
    bool large = inflation->bytes >= HUGE_PAGE / 2;
    size_t bytes = inflation->bytes + (large ? 2 * HUGE_PAGE : 0);
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return;
    file->inflated = memory;
    file->inflated_bytes = bytes;
    inflation->memory = memory + (large ? -(uintptr_t)memory % HUGE_PAGE : 0);
    if (large)
        madvise(inflation->memory, inflation->bytes & -(size_t)HUGE_PAGE, MADV_HUGEPAGE);

    qsort(inflation->sections.items, inflation->sections.count, sizeof *inflation->sections.items,
          compare_largest_first);
    pthread_t helper;
    bool helped = inflation->bytes - inflation->sections.items[0].bytes > WORTH_A_THREAD &&
                  pthread_create(&helper, NULL, inflate_sections, inflation) == 0;
    inflate_sections(inflation);
    if (helped)
        pthread_join(helper, NULL);
}

static void present(const struct inflation *inflation, struct packed_section *packed)
{
    if (!packed->inflated ||
        !elf_section_replace(packed->section.handle, inflation->memory + packed->offset,
                             packed->bytes)) {
        hide(&packed->section);
        return;
    }
    packed->section.header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(packed->section.handle, &packed->section.header);
}

struct dwarf_file dwarf_file_open(struct elf_file *file)
{
    struct dwarf_file opened = {0};
    struct inflation inflation = {.source_is_mapped = !file->image_copy};
    struct elf_section section = {0};
    while (elf_file_next_section(file, &section)) {
        if (strncmp(section.name, ".debug_", 7) != 0 && strncmp(section.name, ".zdebug_", 8) != 0)
            continue;
        if (!is_needed(section.name) ||
            ((section.header.sh_flags & SHF_COMPRESSED) && !add_packed(&inflation, file, &section)))
            hide(&section);
    }
    if (inflation.sections.count > 0)
        inflate_all(&inflation, &opened);
    for (size_t i = 0; i < inflation.sections.count; i++)
        present(&inflation, &inflation.sections.items[i]);
    VECTOR_FREE(&inflation.sections);
    opened.dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return opened;
}

void dwarf_file_move_discarded_lines(struct dwarf_file *opened, const struct elf_file *file)
{
    struct elf_section section;
    Elf_Data *data = elf_file_find_section(file, ".debug_line", &section)
                         ? elf_getdata(section.handle, NULL)
                         : NULL;
    if (!data || !data->d_buf)
        return;
    uint8_t *copy = memory_resize(NULL, data->d_size + 1, 1);
    opened->changed_lines = memcpy(copy, data->d_buf, data->d_size);
    elf_section_replace(section.handle, copy, data->d_size);
    size_t address_bytes = gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT);
    const uint8_t set_address_zero[11] = {0, (uint8_t)(1 + address_bytes), DW_LNE_set_address};
    size_t length = 3 + address_bytes;
    for (uint8_t *at = copy;
         (at = memmem(at, (size_t)(copy + data->d_size - at), set_address_zero, length));
         at += length)
        at[length - 1] = 0xff;
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    free(file->changed_lines);
    if (file->inflated)
        munmap(file->inflated, file->inflated_bytes);
    *file = (struct dwarf_file){0};
}
