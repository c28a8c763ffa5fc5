/* One mapped ELF file: an object, its debug file, or the file that dwz shares between those. */
#ifndef FINEGRIND_SYMBOLS_ELF_FILE_H
#define FINEGRIND_SYMBOLS_ELF_FILE_H

#include "base/error.h"

#include <gelf.h>
#include <sys/stat.h>

struct elf_file {
    Elf *elf;
    GElf_Ehdr header;
    char *path;
    char *build_id; /* hexadecimal, or "" */
    const uint8_t *bytes;
    size_t size;
    struct stat status; /* zeroed for an image that is no file */
    void *image_copy;   /* behind `bytes`, for a file from memory */
};

/* Each returns NULL and sets the error, which may be NULL, for anything but an ELF file. */
struct elf_file *elf_file_open(const char *path, struct error *error);
/* Reads the file into memory, if it is below that size. */
struct elf_file *elf_file_open_copy(const char *path, size_t largest_copy, struct error *error);
struct elf_file *elf_file_open_memory(const char *name, const void *image, size_t bytes,
                                      struct error *error);

/* The symbols that Fedora and its kin keep, packed, in a stripped file's .gnu_debugdata; or NULL.
 */
struct elf_file *elf_file_open_embedded(const struct elf_file *file);

void elf_file_close(struct elf_file *file);

/* Visits the sections: start with a zeroed struct. */
struct elf_section {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
};
bool elf_file_next_section(const struct elf_file *file, struct elf_section *section);
bool elf_file_find_section(const struct elf_file *file, const char *name,
                           struct elf_section *section);

/* A section's stored bytes, or NULL if the file lacks some or all of them. */
const uint8_t *elf_file_section_bytes(const struct elf_file *file, const GElf_Shdr *header);

/* A section's contents in the host's byte order, or NULL. */
Elf_Data *elf_file_section_data(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Gives a section other contents, which the caller keeps alive. False if libelf cannot read it. */
bool elf_section_replace(Elf_Scn *section, void *bytes, size_t size);

bool elf_file_is_program(const struct elf_file *file);
bool elf_file_has_debug_info(const struct elf_file *file);
bool elf_file_has_symbol_table(const struct elf_file *file);

/* Released with free(). */
char *build_id_text(const void *bytes, size_t count);

#endif
