#include "process/mappings.h"

#include "base/memory.h"

#include <glob.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

FILE *mappings_open(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", (int)pid);
    return fopen(path, "re");
}

void mappings_restart(FILE *maps)
{
    /* Without the flush, stdio may serve the old text from its buffer. */
    fflush(maps);
    clearerr(maps);
    fseek(maps, 0, SEEK_SET);
}

/* A line is "start-end rwxp offset device inode path". */
bool mappings_next(FILE *maps, char **line, size_t *capacity, struct mapping *mapping)
{
    if (getline(line, capacity, maps) <= 0)
        return false;
    char *field = *line;
    mapping->start = strtoull(field, &field, 16);
    mapping->end = strtoull(field + 1, &field, 16);
    mapping->executable = strlen(field) > 3 && field[3] == 'x';
    mapping->file_offset = strtoull(strchrnul(field + 1, ' '), &field, 16);
    mapping->inode = strtoull(strchrnul(field + 1, ' '), &field, 10);
    mapping->path = field + strspn(field, " ");
    *strchrnul(mapping->path, '\n') = '\0';
    return true;
}

void mapping_clean_path(struct mapping *mapping)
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
    mappings_restart(maps);
    while (!found && mappings_next(maps, &line, &capacity, mapping) && mapping->start <= address)
        found = address < mapping->end;
    if (found) {
        mapping->path = memory_copy_text(mapping->path);
        mapping_clean_path(mapping);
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
    mappings_restart(maps);
    while (!found && mappings_next(maps, &line, &capacity, &mapping))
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
    /* A 32-bit kernel shows only the lower half in the maps. */
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (unsigned long)status.st_ino == (unsigned long)mapping->inode;
}

static bool is_on_overlay(const char *path)
{
    struct statfs status;
    return statfs(path, &status) == 0 && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

static char *find_open_descriptor(pid_t pid, const struct mapping *mapping)
{
    char pattern[64], *path = NULL;
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", (int)pid);
    glob_t descriptors = {0};
    glob(pattern, GLOB_NOSORT, NULL, &descriptors);
    for (size_t i = 0; i < descriptors.gl_pathc && !path; i++)
        if (is_mapped_file(descriptors.gl_pathv[i], mapping))
            path = memory_copy_text(descriptors.gl_pathv[i]);
    globfree(&descriptors);
    return path;
}

static bool leads_to_another_file(const char *path, const char *other)
{
    struct stat status, other_status;
    return stat(path, &status) == 0 &&
           (stat(other, &other_status) != 0 || status.st_dev != other_status.st_dev ||
            status.st_ino != other_status.st_ino);
}

char *mapping_reachable_path(pid_t pid, const struct mapping *mapping)
{
    if (mapping->path[0] != '/')
        return NULL;
    enum {
        HERE,
        IN_ITS_ROOT,
        BY_ADDRESS, /* only privileged users reach this */
        AS_ITS_PROGRAM,
        PLACES
    };
    char *places[PLACES] = {
        [HERE] = memory_copy_text(mapping->path),
        [IN_ITS_ROOT] = memory_format("/proc/%d/root%s", (int)pid, mapping->path),
        [AS_ITS_PROGRAM] = memory_format("/proc/%d/exe", (int)pid),
        [BY_ADDRESS] = memory_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)pid,
                                     mapping->start, mapping->end),
    };
    int place = mapping->deleted ? BY_ADDRESS : HERE;
    while (place < PLACES && !is_mapped_file(places[place], mapping))
        place++;
    /* Overlay file systems show another inode in the maps than to stat. */
    if (place == PLACES && !mapping->deleted) {
        int named = leads_to_another_file(places[IN_ITS_ROOT], places[HERE]) ? IN_ITS_ROOT : HERE;
        place = is_on_overlay(places[named]) ? named : PLACES;
    }
    char *path =
        place < PLACES ? memory_copy_text(places[place]) : find_open_descriptor(pid, mapping);
    for (int i = 0; i < PLACES; i++)
        free(places[i]);
    return path;
}
