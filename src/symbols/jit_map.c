#include "symbols/jit_map.h"

#include "base/arena.h"
#include "base/memory.h"
#include "base/path.h"
#include "symbols/object_private.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct jit_map {
    int folder; /* the process's /tmp, which outlives the process this way */
    char *name;
    uid_t owner; /* of the process */
    off_t read_bytes;
    struct arena names;
    function_table entries; /* sorted and disjoint */
};

/* A process in a container writes the last of its ids. */
static void read_identity(pid_t pid, long *own_pid, uid_t *owner)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", (int)pid);
    FILE *status = fopen(line, "re");
    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, "NSpid:\t", 7) == 0)
            *own_pid = strtol(strrchr(line, '\t'), NULL, 10);
        else if (strncmp(line, "Uid:\t", 5) == 0)
            *owner = (uid_t)strtoul(strrchr(line, '\t'), NULL, 10);
    }
    if (status)
        fclose(status);
}

struct jit_map *jit_map_open(pid_t pid)
{
    struct jit_map *map = memory_zeroed(1, sizeof *map);
    long own_pid = pid;
    map->owner = geteuid();
    read_identity(pid, &own_pid, &map->owner);
    char folder[64];
    snprintf(folder, sizeof folder, "/proc/%d/root/tmp", (int)pid);
    /* Only a container costs a descriptor, since there may be thousands of processes. */
    map->folder = path_same_file(folder, "/tmp") ? -1 : open(folder, O_PATH | O_CLOEXEC);
    map->name = memory_format("%sperf-%ld.map", map->folder < 0 ? "/tmp/" : "", own_pid);
    return map;
}

void jit_map_close(struct jit_map *map)
{
    if (!map)
        return;
    if (map->folder >= 0)
        close(map->folder);
    arena_free(&map->names);
    VECTOR_FREE(&map->entries);
    free(map->name);
    free(map);
}

static void parse_line(struct jit_map *map, const char *line, function_table *added)
{
    char *after_start;
    char *after_size;
    struct object_function entry = {.start = strtoull(line, &after_start, 16)};
    entry.size = strtoull(after_start, &after_size, 16);
    const char *name = after_size + strspn(after_size, " \t");
    size_t length = strcspn(name, "\r\n");
    if (after_start == line || name == after_size || length == 0 ||
        entry.start + entry.size <= entry.start)
        return;
    entry.raw_name = arena_copy_text(&map->names, name, length);
    VECTOR_PUSH(added, entry);
}

/* Lays one sorted, disjoint table over another, consuming both. */
static function_table overlay(function_table old, function_table new)
{
    function_table merged = {0};
    size_t next_old = 0;
    uint64_t free_from = 0;
    for (size_t i = 0; i <= new.count; i++) {
        uint64_t free_until = i < new.count ? new.items[i].start : UINT64_MAX;
        for (; next_old < old.count; next_old++) {
            struct object_function entry = old.items[next_old];
            uint64_t end = entry.start + entry.size;
            uint64_t from = entry.start > free_from ? entry.start : free_from;
            uint64_t until = end < free_until ? end : free_until;
            if (from < until)
                VECTOR_PUSH(&merged, (struct object_function){from, until - from, entry.raw_name});
            if (end > free_until)
                break;
        }
        if (i < new.count) {
            VECTOR_PUSH(&merged, new.items[i]);
            free_from = new.items[i].start + new.items[i].size;
        }
    }
    VECTOR_FREE(&old);
    VECTOR_FREE(&new);
    return merged;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the count. */
static function_table resolve_overlaps(const struct object_function *entries, size_t count)
{
    if (count > 1)
        return overlay(resolve_overlaps(entries, count / 2),
                       resolve_overlaps(entries + count / 2, count - count / 2));
    function_table single = {memory_zeroed(1, sizeof *entries), 1, 1};
    single.items[0] = entries[0];
    return single;
}

/* Anyone can put a file in /tmp, so only the process's user, we and root are believed. */
static FILE *open_if_grown(const struct jit_map *map)
{
    struct stat status;
    if (fstatat(map->folder, map->name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode) || status.st_size <= map->read_bytes ||
        (status.st_uid != map->owner && status.st_uid != geteuid() && status.st_uid != 0))
        return NULL;
    int descriptor = openat(map->folder, map->name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    return descriptor < 0 ? NULL : fdopen(descriptor, "r");
}

bool jit_map_refresh(struct jit_map *map)
{
    FILE *file = open_if_grown(map);
    if (!file)
        return false;
    fseeko(file, map->read_bytes, SEEK_SET);
    function_table added = {0};
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, file)) > 0;) {
        parse_line(map, line, &added);
        /* A line without its end may be half written, so it is read again next time. */
        if (line[length - 1] != '\n')
            break;
        map->read_bytes += length;
    }
    free(line);
    fclose(file);
    bool grown = added.count > 0;
    if (grown)
        map->entries = overlay(map->entries, resolve_overlaps(added.items, added.count));
    VECTOR_FREE(&added);
    return grown;
}

const struct object_function *jit_map_find(struct jit_map *map, uint64_t address)
{
    return function_table_find(&map->entries, address);
}
