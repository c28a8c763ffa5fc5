/* What the kernel would do with a file that is to be executed: follows `#!` lines to an ELF file,
 * and checks that it can be loaded. Freestanding, so both the command and the engine use it. */
#ifndef FINEGRIND_PROTOCOL_PROGRAM_H
#define FINEGRIND_PROTOCOL_PROGRAM_H

#include <elf.h>
#include <stdbool.h>

enum {
    PROGRAM_PATH_BYTES = 4096,
    PROGRAM_LINE_BYTES = 256, /* of a `#!` line, as in the kernel */
    PROGRAM_SCRIPT_DEPTH = 5,
    PROGRAM_HEADER_LIMIT = 128,
};

/* A 64-bit ELF file's headers. */
struct program_image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[PROGRAM_HEADER_LIMIT];
};

struct program {
    const char *path;                /* of the ELF file; after a failure, of the file at fault */
    char loader[PROGRAM_PATH_BYTES]; /* empty for a static program */
    struct program_image image, loader_image;
    bool changes_identity; /* set-user-ID or set-group-ID, to someone else */

    /* The arguments that stand before a script's path, first one first. */
    const char *prefix[2 * PROGRAM_SCRIPT_DEPTH];
    unsigned prefix_count;
    char lines[PROGRAM_SCRIPT_DEPTH][PROGRAM_LINE_BYTES + 1];

    /* After a failure. */
    const char *problem; /* cause and cure, to follow the path */
    bool is_unknown_format;
    unsigned machine; /* of an ELF file for another processor; else 0 */
};

/* Returns 0, or the negative errno of an exec. -ENOEXEC means only that the engine cannot load it:
 * the kernel may know better. */
int program_resolve(struct program *program, const char *path);

#endif
