/* Names of generated code, from the perf-<pid>.map file that JIT compilers write: one
 * "START SIZE NAME" a line, in hexadecimal. Where entries overlap, the later one wins. */
#ifndef FINEGRIND_SYMBOLS_JIT_MAP_H
#define FINEGRIND_SYMBOLS_JIT_MAP_H

#include "symbols/object.h"

#include <sys/types.h>

struct jit_map;

/* The file need not exist yet. Call this while the process lives, so that the file is found in a
 * container too. */
struct jit_map *jit_map_open(pid_t pid);
void jit_map_close(struct jit_map *map);

/* Reads the lines added since the last call, and tells whether there were any. */
bool jit_map_refresh(struct jit_map *map);

/* Returns the entry that holds a run-time address, or NULL. The entry is valid until the next
 * refresh, its name until the map is closed. */
const struct object_function *jit_map_find(struct jit_map *map, uint64_t address);

#endif
