#include "recording/recorder/mappings.h"

#include "base/memory.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

FILE *mappings_open(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", (int)pid);
    return fopen(path, "re");
}

static void restart(FILE *maps)
{
    /* Without the flush, stdio may serve the old text from its buffer. */
    fflush(maps);
    rewind(maps);
}

/* Reads "start-end perms offset device inode path". The path points into the line. */
static bool next_mapping(FILE *maps, char **line, size_t *capacity, struct mapping *mapping)
{
    if (getline(line, capacity, maps) <= 0)
        return false;
    char *field = *line;
    mapping->start = strtoull(field, &field, 16);
    mapping->end = strtoull(field + 1, &field, 16);
    mapping->file_offset = strtoull(strchrnul(field + 1, ' '), &field, 16);
    mapping->inode = strtoull(strchrnul(field + 1, ' '), &field, 10);
    mapping->path = field + strspn(field, " ");
    *strchrnul(mapping->path, '\n') = '\0';
    return true;
}

static void clean_path(struct mapping *mapping)
{
    static const char deleted[] = " (deleted)", newline[] = "\\012";
    size_t length = strlen(mapping->path);
    char *suffix = mapping->path + length - (length < strlen(deleted) ? 0 : strlen(deleted));
    mapping->deleted = strcmp(suffix, deleted) == 0;
    if (mapping->deleted)
        *suffix = '\0';
    for (char *escape = mapping->path; (escape = strstr(escape, newline));) {
        const char *rest = escape + strlen(newline);
        *escape++ = '\n';
        memmove(escape, rest, strlen(rest) + 1);
    }
}

bool mappings_find(FILE *maps, uint64_t address, struct mapping *mapping)
{
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    restart(maps);
    while (!found && next_mapping(maps, &line, &capacity, mapping) && mapping->start <= address)
        found = address < mapping->end;
    if (found) {
        mapping->path = memory_copy_text(mapping->path);
        clean_path(mapping);
    }
    free(line);
    return found;
}

bool mappings_hold_segment(FILE *maps, int segment)
{
    char *line = NULL;
    size_t capacity = 0;
    struct mapping mapping;
    bool found = false;
    restart(maps);
    while (!found && next_mapping(maps, &line, &capacity, &mapping))
        found = mapping.inode == (uint64_t)segment && strncmp(mapping.path, "/SYSV", 5) == 0;
    free(line);
    return found;
}

static bool process_holds_segment(pid_t pid, int segment)
{
    FILE *maps = mappings_open(pid);
    bool holds = maps && mappings_hold_segment(maps, segment);
    if (maps)
        fclose(maps);
    return holds;
}

static bool children_share_our_pids(pid_t parent)
{
    char path[64];
    struct stat ours, theirs;
    snprintf(path, sizeof path, "/proc/%d/ns/pid_for_children", (int)parent);
    return stat("/proc/self/ns/pid", &ours) != 0 || stat(path, &theirs) != 0 ||
           ours.st_ino == theirs.st_ino;
}

pid_t mappings_find_child(pid_t parent, pid_t pid, int segment)
{
    if (children_share_our_pids(parent))
        return pid;
    char pattern[64], *word = NULL;
    size_t capacity = 0;
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/children", (int)parent);
    glob_t lists = {0};
    glob(pattern, GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        FILE *list = fopen(lists.gl_pathv[i], "re");
        /* The newest child comes last. */
        while (list && getdelim(&word, &capacity, ' ', list) > 0) {
            pid_t child = (pid_t)strtol(word, NULL, 10);
            pid = process_holds_segment(child, segment) ? child : pid;
        }
        if (list)
            fclose(list);
    }
    free(word);
    globfree(&lists);
    return pid;
}

static bool is_mapped_file(const char *path, const struct mapping *mapping)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == mapping->inode;
}

char *mapping_reachable_path(pid_t pid, const struct mapping *mapping)
{
    if (mapping->path[0] != '/')
        return NULL;
    if (!mapping->deleted && is_mapped_file(mapping->path, mapping))
        return memory_copy_text(mapping->path);

    /* In another mount namespace. */
    char *path = memory_format("/proc/%d/root%s", (int)pid, mapping->path);
    if (!mapping->deleted && is_mapped_file(path, mapping))
        return path;
    free(path);

    /* A deleted file or a memfd: privileged users reach it here, others while it is open. */
    path = memory_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)pid, mapping->start,
                         mapping->end);
    if (is_mapped_file(path, mapping))
        return path;
    free(path);
    path = NULL;
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", (int)pid);
    glob_t descriptors = {0};
    if (mapping->deleted && glob(pattern, GLOB_NOSORT, NULL, &descriptors) == 0)
        for (size_t i = 0; i < descriptors.gl_pathc && !path; i++)
            if (is_mapped_file(descriptors.gl_pathv[i], mapping))
                path = memory_copy_text(descriptors.gl_pathv[i]);
    globfree(&descriptors);

    /* Overlay file systems show another inode in the maps than to stat. */
    return path || mapping->deleted ? path : memory_copy_text(mapping->path);
}
