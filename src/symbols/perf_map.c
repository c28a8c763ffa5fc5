#include "symbols/perf_map.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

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

void perf_map_open(struct perf_map *map, pid_t pid, enum jit_reading reading)
{
    *map = (struct perf_map){.reading = reading, .own_pid = pid, .owner = geteuid()};
    read_identity(pid, &map->own_pid, &map->owner);
    char folder[64];
    snprintf(folder, sizeof folder, "/proc/%d/root/tmp", (int)pid);
    /* Only a container costs a descriptor, since there may be thousands of processes. */
    map->folder = path_same_file(folder, "/tmp") ? -1 : open(folder, O_PATH | O_CLOEXEC);
    map->name = memory_format("%sperf-%ld.map", map->folder < 0 ? "/tmp/" : "", map->own_pid);
}

void perf_map_close(struct perf_map *map)
{
    if (map->folder >= 0)
        close(map->folder);
    jit_history_free(&map->history);
    free(map->name);
}

static void parse_line(struct perf_map *map, const char *line, uint64_t time)
{
    char *after_start;
    char *after_size;
    struct jit_code code = {.range.start = strtoull(line, &after_start, 16), .time = time};
    code.range.size = strtoull(after_start, &after_size, 16);
    const char *name = after_size + strspn(after_size, " \t");
    size_t length = strcspn(name, "\r\n");
    if (after_start == line || name == after_size || length == 0)
        return;
    code.name = arena_copy_text(&map->history.arena, name, length);
    struct jit_code *known = map->unfinished;
    if (known && known->range.start == code.range.start)
        known->name = code.name;
    else
        known = jit_history_add(&map->history, code);
    map->unfinished = name[length] ? NULL : known;
}

/* Anyone can put a file in /tmp, so only the process's user, we and root are believed. */
static FILE *open_if_changed(const struct perf_map *map, struct stat *status)
{
    if (fstatat(map->folder, map->name, status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status->st_mode) ||
        (status->st_size == map->file_bytes &&
         clock_nanoseconds(status->st_mtim) == map->changed) ||
        (status->st_uid != map->owner && status->st_uid != geteuid() && status->st_uid != 0))
        return NULL;
    int descriptor = openat(map->folder, map->name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    return descriptor < 0 ? NULL : fdopen(descriptor, "r");
}

static void read_tail(const struct perf_map *map, FILE *file, char *tail)
{
    off_t bytes = MIN(map->read_bytes, PERF_MAP_TAIL_BYTES);
    memset(tail, 0, PERF_MAP_TAIL_BYTES);
    if (pread(fileno(file), tail, (size_t)bytes, map->read_bytes - bytes) < 0)
        tail[0] = '\0';
}

/* 0 where the file system does not say. */
static uint64_t time_of_birth(FILE *file)
{
    struct statx status = {0};
    statx(fileno(file), "", AT_EMPTY_PATH, STATX_BTIME, &status);
    return clock_from_calendar((struct timespec){.tv_sec = (time_t)status.stx_btime.tv_sec,
                                                 .tv_nsec = (long)status.stx_btime.tv_nsec});
}

/* The lines are spread evenly over the time in which they can have been written. */
static void read_lines(struct perf_map *map, FILE *file, uint64_t earliest, uint64_t latest)
{
    off_t first = map->read_bytes;
    fseeko(file, first, SEEK_SET);
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length;
         map->read_bytes < map->file_bytes && (length = getline(&line, &capacity, file)) > 0;) {
        double share =
            (double)(map->read_bytes + length - first) / (double)(map->file_bytes - first);
        parse_line(map, line, earliest + (uint64_t)(MIN(share, 1) * (double)(latest - earliest)));
        /* A line without its end may be half written, so it is read again next time. */
        if (line[length - 1] != '\n')
            break;
        map->read_bytes += length;
    }
    free(line);
}

void perf_map_read(struct perf_map *map)
{
    uint64_t last_read_at = map->read_at;
    struct stat status;
    map->read_at = clock_now();
    FILE *file = open_if_changed(map, &status);
    if (!file)
        return;
    map->file_bytes = status.st_size;
    map->changed = clock_nanoseconds(status.st_mtim);
    /* Java writes the whole file anew each time that it is asked to. */
    char tail[PERF_MAP_TAIL_BYTES];
    read_tail(map, file, tail);
    if (memcmp(tail, map->tail, sizeof tail) != 0)
        map->read_bytes = 0;
    uint64_t earliest = map->reading == JIT_READ_PROMPTLY
                            ? map->read_at
                            : MIN(MAX(last_read_at, time_of_birth(file)), map->read_at);
    uint64_t latest = MIN(MAX(earliest, clock_from_calendar(status.st_mtim)), map->read_at);
    read_lines(map, file, earliest, latest);
    read_tail(map, file, map->tail);
    fclose(file);
}
