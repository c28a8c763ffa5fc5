/* Follows a process's /tmp/perf-<pid>.map: one "START SIZE NAME" a line, in hexadecimal. */
#ifndef FINEGRIND_SYMBOLS_PERF_MAP_H
#define FINEGRIND_SYMBOLS_PERF_MAP_H

#include "symbols/jit_history.h"

enum {
    PERF_MAP_TAIL_BYTES = 64
};

struct perf_map {
    struct jit_history history;
    enum jit_reading reading;
    int folder; /* the process's /tmp, which outlives the process this way */
    char *name;
    long own_pid;     /* as the process knows itself */
    uid_t owner;      /* of the process */
    uint64_t read_at; /* 0 before the first time */
    uint64_t changed; /* the file's own timestamp then */
    off_t file_bytes, read_bytes;
    struct jit_code *unfinished;    /* from a last line that lacked its end */
    char tail[PERF_MAP_TAIL_BYTES]; /* what came before `read_bytes` */
};

void perf_map_open(struct perf_map *map, pid_t pid, enum jit_reading reading);
void perf_map_read(struct perf_map *map);
void perf_map_close(struct perf_map *map);

#endif
