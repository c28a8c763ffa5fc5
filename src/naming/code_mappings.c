#include "naming/code_mappings.h"

#include "base/memory.h"
#include "symbols/elf_file.h"

#include <string.h>
#include <unistd.h>

enum {
    WIDEST_GAP = 2 << 20 /* between segments, which are aligned to a huge page at most */
};

static struct elf_file *open_mapped(pid_t pid, struct mapping mapping)
{
    mapping.path = memory_copy_text(mapping.path);
    mapping_clean_path(&mapping);
    char *path = mapping_reachable_path(pid, &mapping);
    struct elf_file *file = path ? elf_file_open(path, NULL) : NULL;
    free(path);
    free(mapping.path);
    return file;
}

/* Segments may share a page of the file, so this is right only for the lowest mapping that is left.
 */
static bool find_bias(const struct elf_file *file, const struct mapping *lowest, uint64_t *bias)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        *bias = lowest->start - lowest->file_offset - (segment.p_vaddr - segment.p_offset);
        if (segment.p_type == PT_LOAD && ((segment.p_flags & PF_X) != 0) == lowest->executable &&
            lowest->file_offset + (uint64_t)getpagesize() > segment.p_offset &&
            lowest->file_offset < segment.p_offset + segment.p_filesz)
            return true;
    }
    return false;
}

static bool restore(pid_t pid, struct mapping *copy, const struct mapping *neighbour)
{
    struct elf_file *file = open_mapped(pid, *neighbour);
    uint64_t bias = 0;
    bool is_loaded = file && find_bias(file, neighbour, &bias), found = false;
    GElf_Phdr code;
    for (int i = 0; is_loaded && !found && gelf_getphdr(file->elf, i, &code); i++) {
        uint64_t start = bias + code.p_vaddr;
        found = code.p_type == PT_LOAD && code.p_flags & PF_X && copy->end > start &&
                copy->start < start + code.p_filesz;
        if (found) {
            copy->file_offset = code.p_offset + (copy->start - start);
            copy->inode = neighbour->inode;
            copy->path = neighbour->path;
        }
    }
    elf_file_close(file);
    return found;
}

/* Huge pages are anonymous, or belong to a file that has no name. */
static bool may_be_copy(const struct mapping *mapping)
{
    return mapping->executable && (!*mapping->path || strncmp(mapping->path, "[anon", 5) == 0 ||
                                   strstr(mapping->path, " (deleted)"));
}

static bool is_file_beside(const struct mapping *mapping, const struct mapping *copy)
{
    uint64_t gap = mapping < copy ? copy->start - mapping->end : mapping->start - copy->end;
    return mapping->path[0] == '/' && mapping->inode != copy->inode && gap <= WIDEST_GAP;
}

static void restore_copies(pid_t pid, struct mapping *all, size_t count)
{
    for (size_t i = 0, lowest = 0; i < count; i++) {
        struct mapping *at = &all[i];
        bool is_open = may_be_copy(at);
        if (is_open && i > 0 && is_file_beside(at - 1, at))
            is_open = !restore(pid, at, &all[lowest]);
        if (is_open && i + 1 < count && is_file_beside(at + 1, at))
            restore(pid, at, at + 1);
        lowest = at->inode == all[lowest].inode ? lowest : i;
    }
}

struct code_mappings code_mappings_read(pid_t pid, FILE *maps)
{
    struct code_mappings mappings = {0};
    char *line = NULL;
    size_t capacity = 0, kept = 0;
    mappings_restart(maps);
    for (struct mapping mapping = {0}; mappings_next(maps, &line, &capacity, &mapping);) {
        mapping.path = arena_copy_text(&mappings.paths, mapping.path, strlen(mapping.path));
        VECTOR_PUSH(&mappings.all, mapping);
    }
    free(line);
    restore_copies(pid, mappings.all.items, mappings.all.count);
    for (size_t i = 0; i < mappings.all.count; i++)
        if (mappings.all.items[i].executable)
            mappings.all.items[kept++] = mappings.all.items[i];
    mappings.all.count = kept;
    return mappings;
}

void code_mappings_free(struct code_mappings *mappings)
{
    VECTOR_FREE(&mappings->all);
    arena_free(&mappings->paths);
}
