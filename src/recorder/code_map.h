/* The files whose code the program runs: opens each once, and describes it to the collector. */
#ifndef FINEGRIND_RECORDER_CODE_MAP_H
#define FINEGRIND_RECORDER_CODE_MAP_H

#include "base/map.h"
#include "protocol/options.h"
#include "recorder/session.h"
#include "symbols/jit_map.h"
#include "symbols/object.h"

#include <stdio.h>
#include <sys/stat.h>

struct code_file {
    char *path;
    struct stat status;
    bool is_settled;       /* any later change will show in its status */
    struct object *object; /* NULL if it is no ELF file */
    const struct object_function *unnamed;
    size_t unnamed_count;
};

struct loaded_object {
    const struct code_file *file; /* NULL for object 0 */
    uint64_t load_bias;
};

/* Must not move: its objects point to its search. */
struct code_map {
    const struct record_options *options;
    struct object_search search;
    VECTOR(struct code_file *) files;
    VECTOR(struct loaded_object) objects; /* as numbered in the session */
    uint32_t symbol_count;
    struct map matched_allocators; /* the patterns of --alloc-fn and --free-fn, by address */
    VECTOR(struct stat) skipped;   /* the files that the program itself has asked to skip */
    pid_t pid;
    FILE *maps;
    struct jit_map *jit;
};

void code_map_init(struct code_map *map, const struct record_options *options);

/* Keeps what has been read of the files for later runs. The prereader must be paused. */
void code_map_save_tables(struct code_map *map);

/* Looks at this process from now on; it must be running the collector already. Unless the map
 * was restarted, it is a child of the last, forked when that one's generated code was last read. */
void code_map_follow(struct code_map *map, pid_t pid);

/* Reads the names that a JIT compiler has given since the last time. */
void code_map_read_generated(const struct code_map *map, const struct session *session);

/* For a new session: forgets where files were loaded, but keeps them open. */
void code_map_restart(struct code_map *map, struct session *session);

/* Answers REQUEST_SKIP_OBJECT. */
void code_map_skip(struct code_map *map, struct session *session, const char *path);

/* Whether all code of this session has come from the system's files. */
bool code_map_is_all_packaged(const struct code_map *map);

/* Describes a file before it is loaded. Returns its object, or 0. */
uint32_t code_map_expect(struct code_map *map, struct session *session, const char *path,
                         uint64_t load_bias);

/* Whether its path still leads to it, and a later run will be able to tell if it has changed. */
bool code_map_is_unchanged(const struct code_file *file);

/* Answers REQUEST_OBJECT. */
uint32_t code_map_describe(struct code_map *map, struct session *session, uint64_t address,
                           uint64_t bytes, uint64_t host_offset);

#endif
