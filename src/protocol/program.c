#include "protocol/program.h"

#include "base/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#define NARROW_MACHINE EM_ARM
#define IS_NARROW                                                                                  \
    "is a 32-bit ARM program; record it on an x86-64 machine, or use `finegrind sample`"
#define IS_FOREIGN "is for another processor; only AArch64 programs can be recorded here"
#else
#define OWN_MACHINE EM_X86_64
#define NARROW_MACHINE EM_386
#define IS_NARROW "is a 32-bit x86 program; build it for x86-64, or use `finegrind sample`"
#define IS_FOREIGN "is for another processor; only x86-64 and ARM programs can be recorded"
#endif

static int fail(struct program *program, int error, const char *problem)
{
    program->problem = problem;
    return -error;
}

/* Returns a descriptor, or a negative errno. */
static int open_executable(struct program *program, struct stat *status)
{
    long result = KERNEL(SYS_newfstatat, AT_FDCWD, program->path, status);
    if (result == -EACCES)
        return fail(program, EACCES, "lies in a folder that you may not enter; check its mode");
    if (result)
        return fail(program, (int)-result, "does not exist; check the name and the path");
    if (!S_ISREG(status->st_mode))
        return fail(program, EACCES, "is not a regular file; name the program itself");
    if (KERNEL(SYS_faccessat2, AT_FDCWD, program->path, X_OK, AT_EACCESS) == -EACCES ||
        !(status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return fail(program, EACCES, "is not executable; run `chmod +x` on it");
    result = KERNEL(SYS_openat, AT_FDCWD, program->path, O_RDONLY | O_CLOEXEC);
    return result < 0 ? fail(program, ENOEXEC, "cannot be read; it needs read permission too")
                      : (int)result;
}

static int read_image(struct program *program, int file, uint64_t file_bytes,
                      struct program_image *image)
{
    static const char cut_short[] = "is cut short or damaged; build or copy it again";
    Elf64_Ehdr *header = &image->header;
    long got = KERNEL(SYS_pread64, file, header, sizeof *header, 0);
    program->is_unknown_format = got < SELFMAG || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0;
    if (program->is_unknown_format)
        return fail(program, ENOEXEC,
                    "is no ELF program and has no `#!` line; name the interpreter before it");
    if (got < (long)sizeof(Elf32_Ehdr))
        return fail(program, ENOEXEC, cut_short);
    if (header->e_machine != OWN_MACHINE || header->e_ident[EI_CLASS] != ELFCLASS64) {
        bool is_kin = header->e_machine == NARROW_MACHINE || header->e_machine == OWN_MACHINE;
        program->machine = header->e_machine;
        return fail(program, ENOEXEC, is_kin ? IS_NARROW : IS_FOREIGN);
    }
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return fail(program, ENOEXEC, "is an ELF file but no program; link it first");
    size_t table_bytes = header->e_phnum * sizeof(Elf64_Phdr);
    if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > PROGRAM_HEADER_LIMIT ||
        KERNEL(SYS_pread64, file, image->segments, table_bytes, header->e_phoff) !=
            (long)table_bytes)
        return fail(program, ENOEXEC, cut_short);
    unsigned loads = 0;
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + header->e_phnum;
         segment++) {
        bool is_whole =
            segment->p_filesz <= segment->p_memsz &&
            (!segment->p_filesz || (segment->p_filesz <= file_bytes &&
                                    segment->p_offset <= file_bytes - segment->p_filesz));
        if (segment->p_type == PT_LOAD && !is_whole)
            return fail(program, ENOEXEC, cut_short);
        loads += segment->p_type == PT_LOAD;
    }
    return loads ? 0 : fail(program, ENOEXEC, cut_short);
}

static int read_loader(struct program *program, int file)
{
    const struct program_image *image = &program->image;
    for (unsigned i = 0; i < image->header.e_phnum; i++)
        if (image->segments[i].p_type == PT_INTERP &&
            image->segments[i].p_filesz < PROGRAM_PATH_BYTES)
            KERNEL(SYS_pread64, file, program->loader, image->segments[i].p_filesz,
                   image->segments[i].p_offset);
    if (!program->loader[0])
        return 0;
    const char *path = program->path;
    struct stat status = {0};
    program->path = program->loader;
    int loader = open_executable(program, &status);
    if (loader == -ENOENT)
        return fail(program, ENOENT,
                    "is the program's loader, and is missing; install its C library");
    if (loader < 0)
        return loader;
    int result = read_image(program, loader, (uint64_t)status.st_size, &program->loader_image);
    KERNEL(SYS_close, loader);
    program->path = result ? program->path : path;
    return result;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static void add_prefix(struct program *program, const char *argument)
{
    for (unsigned i = program->prefix_count++; i; i--)
        program->prefix[i] = program->prefix[i - 1];
    program->prefix[0] = argument;
}

/* The interpreter ends at the first blank, and all the rest is one argument. */
static int follow_script(struct program *program, char *line)
{
    char *end = line;
    while (*end && *end != '\n')
        end++;
    while (is_blank(end[-1]))
        end--;
    *end = '\0';
    char *interpreter = line + 2;
    while (is_blank(*interpreter))
        interpreter++;
    char *argument = interpreter;
    while (*argument && !is_blank(*argument))
        argument++;
    while (is_blank(*argument))
        *argument++ = '\0';
    if (!*interpreter)
        return fail(program, ENOEXEC, "has an empty `#!` line; name an interpreter there");
    if (*argument)
        add_prefix(program, argument);
    add_prefix(program, interpreter);
    program->path = interpreter;
    return 0;
}

int program_resolve(struct program *program, const char *path)
{
    memset(program, 0, sizeof *program);
    program->path = path;
    for (unsigned depth = 0; depth < PROGRAM_SCRIPT_DEPTH; depth++) {
        struct stat status = {0};
        int file = open_executable(program, &status);
        if (file == -ENOENT && depth)
            return fail(program, ENOENT,
                        "is the script's interpreter, and is missing; install it, "
                        "or correct the `#!` line and its line ending");
        if (file < 0)
            return file;
        char *line = program->lines[depth];
        KERNEL(SYS_pread64, file, line, PROGRAM_LINE_BYTES, 0);
        bool is_script = line[0] == '#' && line[1] == '!';
        int result = is_script
                         ? follow_script(program, line)
                         : read_image(program, file, (uint64_t)status.st_size, &program->image);
        if (!result && !is_script)
            result = read_loader(program, file);
        KERNEL(SYS_close, file);
        program->changes_identity =
            (status.st_mode & S_ISUID && status.st_uid != KERNEL(SYS_geteuid)) ||
            (status.st_mode & S_ISGID && status.st_gid != KERNEL(SYS_getegid));
        if (result || !is_script)
            return result;
    }
    return fail(program, ELOOP, "is reached through too many `#!` lines; name a program in one");
}
