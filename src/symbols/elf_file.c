#include "symbols/elf_file.h"

#include "base/memory.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *build_id_text(const void *bytes, size_t count)
{
    static const char digits[] = "0123456789abcdef";
    char *text = memory_zeroed(2 * count + 1, 1);
    for (size_t i = 0; i < count; i++) {
        text[2 * i] = digits[((const uint8_t *)bytes)[i] >> 4];
        text[2 * i + 1] = digits[((const uint8_t *)bytes)[i] & 15];
    }
    return text;
}

static struct elf_file *refuse(const char *path, const char *reason, struct error *error)
{
    if (error)
        error_set(error, "cannot read %s: %s", path, reason);
    return NULL;
}

static struct elf_file *adopt(Elf *elf, const char *path, struct error *error)
{
    struct elf_file found = {.elf = elf};
    if (elf && gelf_getehdr(elf, &found.header))
        found.bytes = (const uint8_t *)elf_rawfile(elf, &found.size);
    if (!found.bytes || found.header.e_ident[EI_DATA] != ELFDATA2LSB) {
        elf_end(elf);
        return refuse(path, found.bytes ? "it is big-endian" : "it is not an ELF file", error);
    }
    const void *build_id = NULL;
    ssize_t build_id_bytes = dwelf_elf_gnu_build_id(elf, &build_id);
    found.build_id = build_id_text(build_id, build_id_bytes > 0 ? (size_t)build_id_bytes : 0);
    found.path = memory_copy_text(path);
    struct elf_file *file = memory_zeroed(1, sizeof *file);
    *file = found;
    return file;
}

/* Takes over an image from allocate_image. */
static struct elf_file *adopt_image(char *image, size_t bytes, const char *path,
                                    struct error *error)
{
    struct elf_file *file = adopt(elf_memory(image, bytes), path, error);
    if (file)
        file->image_copy = image;
    else
        free(image);
    return file;
}

static char *allocate_image(size_t bytes)
{
    char *image = memory_resize(NULL, bytes + 1, 1);
    memory_advise_dense(image, bytes);
    return image;
}

static struct elf_file *read_whole(int descriptor, size_t bytes, const char *path,
                                   struct error *error)
{
    char magic[SELFMAG];
    if (pread(descriptor, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return adopt(NULL, path, error);
    char *image = allocate_image(bytes);
    ssize_t read_bytes = TEMP_FAILURE_RETRY(read(descriptor, image, bytes));
    return adopt_image(image, read_bytes > 0 ? (size_t)read_bytes : 0, path, error);
}

struct elf_file *elf_file_open_copy(const char *path, size_t largest_copy, struct error *error)
{
    /* A profile can name any path, and merely opening a device or a pipe has effects. */
    struct stat status;
    if (stat(path, &status) != 0)
        return refuse(path, strerror(errno), error);
    if (!S_ISREG(status.st_mode))
        return refuse(path, "it is not a regular file", error);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return refuse(path, strerror(errno), error);
    fstat(descriptor, &status);
    elf_version(EV_CURRENT);
    struct elf_file *file = (uint64_t)status.st_size < largest_copy
                                ? read_whole(descriptor, (size_t)status.st_size, path, error)
                                : adopt(elf_begin(descriptor, ELF_C_READ_MMAP, NULL), path, error);
    if (file) {
        file->status = status;
        elf_cntl(file->elf, ELF_C_FDDONE);
    }
    close(descriptor);
    return file;
}

struct elf_file *elf_file_open(const char *path, struct error *error)
{
    return elf_file_open_copy(path, 0, error);
}

struct elf_file *elf_file_open_memory(const char *name, const void *image, size_t bytes,
                                      struct error *error)
{
    elf_version(EV_CURRENT);
    return adopt_image(memcpy(allocate_image(bytes), image, bytes), bytes, name, error);
}

struct elf_file *elf_file_open_embedded(const struct elf_file *file)
{
    enum {
        LARGEST_BYTES = 256 << 20
    };
    GElf_Shdr header;
    Elf_Data *packed = elf_file_section_data(file, ".gnu_debugdata", &header);
    /* Only the part that is filled takes memory. */
    uint8_t *image = packed ? malloc(LARGEST_BYTES) : NULL;
    uint64_t memory_limit = LARGEST_BYTES;
    size_t consumed = 0;
    size_t bytes = 0;
    struct elf_file *embedded = NULL;
    if (image && lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &consumed,
                                           packed->d_size, image, &bytes, LARGEST_BYTES) == LZMA_OK)
        embedded = elf_file_open_memory(file->path, image, bytes, NULL);
    free(image);
    return embedded;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    free(file->image_copy);
    free(file->path);
    free(file->build_id);
    free(file);
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    while ((section->handle = elf_nextscn(file->elf, section->handle))) {
        if (!gelf_getshdr(section->handle, &section->header))
            return false;
        section->name = elf_strptr(file->elf, names, section->header.sh_name);
        if (section->name)
            return true;
    }
    return false;
}

bool elf_file_find_section(const struct elf_file *file, const char *name,
                           struct elf_section *section)
{
    *section = (struct elf_section){0};
    while (elf_file_next_section(file, section))
        if (strcmp(section->name, name) == 0)
            return true;
    return false;
}

const uint8_t *elf_file_section_bytes(const struct elf_file *file, const GElf_Shdr *header)
{
    bool present = header->sh_type != SHT_NOBITS && header->sh_offset <= file->size &&
                   header->sh_size <= file->size - header->sh_offset;
    return present ? file->bytes + header->sh_offset : NULL;
}

Elf_Data *elf_file_section_data(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    struct elf_section section;
    if (!elf_file_find_section(file, name, &section))
        return NULL;
    *header = section.header;
    Elf_Data *data = elf_getdata(section.handle, NULL);
    return data && data->d_buf ? data : NULL;
}

bool elf_section_replace(Elf_Scn *section, void *bytes, size_t size)
{
    /* Older releases of libdw read the second, and newer ones the first. */
    Elf_Data *raw = elf_rawdata(section, NULL);
    Elf_Data *converted = elf_getdata(section, NULL);
    if (!raw || !converted)
        return false;
    raw->d_buf = converted->d_buf = bytes;
    raw->d_size = converted->d_size = size;
    raw->d_type = converted->d_type = ELF_T_BYTE;
    return true;
}

static bool has_section(const struct elf_file *file, const char *name)
{
    struct elf_section section;
    return elf_file_find_section(file, name, &section) &&
           elf_file_section_bytes(file, &section.header);
}

bool elf_file_has_debug_info(const struct elf_file *file)
{
    return has_section(file, ".debug_info") || has_section(file, ".zdebug_info");
}

bool elf_file_has_symbol_table(const struct elf_file *file)
{
    return has_section(file, ".symtab");
}

bool elf_file_is_program(const struct elf_file *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return file->header.e_type == ET_EXEC;
}
