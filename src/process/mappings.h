/* Lookups in /proc/PID/maps. */
#ifndef FINEGRIND_PROCESS_MAPPINGS_H
#define FINEGRIND_PROCESS_MAPPINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct mapping {
    uint64_t start, end, file_offset, inode;
    bool executable, deleted;
    char *path; /* or a name such as "[vdso]", or "" */
};

/* Permission is checked only here, so the stream goes on working after the program has changed its
 * user or made itself undumpable. It serves one address space. NULL on failure. */
FILE *mappings_open(pid_t pid);

void mappings_restart(FILE *maps);

/* Reads the next line into a buffer of getline's. The path points there, and is not yet clean. */
bool mappings_next(FILE *maps, char **line, size_t *capacity, struct mapping *mapping);

/* Undoes in place what the kernel does to a path that it reports, and sets `deleted`. */
void mapping_clean_path(struct mapping *mapping);

/* On success the path is released with free(). */
bool mappings_find(FILE *maps, uint64_t address, struct mapping *mapping);

bool mappings_hold_segment(FILE *maps, int segment);

/* A program may have entered a pid namespace of its own. Returns our pid for the child of `parent`
 * that holds a segment and is known there as `pid`; failing that, `pid`. */
pid_t mappings_find_child(pid_t parent, pid_t pid, int segment);

/* A path by which this process can open the mapped file, released with free(); or NULL. */
char *mapping_reachable_path(pid_t pid, const struct mapping *mapping);

#endif
