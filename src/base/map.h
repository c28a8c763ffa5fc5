/* A hash map from a pair of 64-bit keys to an index. A zeroed map is empty. Nothing is removed. */
#ifndef FINEGRIND_BASE_MAP_H
#define FINEGRIND_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

#define MAP_ABSENT UINT32_MAX

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* Returns the value, or MAP_ABSENT. */
uint32_t map_get(const struct map *map, uint64_t key1, uint64_t key2);

/* Returns the place of the key's value, which holds MAP_ABSENT if the key is new. The caller then
 * stores another value there, before the next call on this map. */
uint32_t *map_slot(struct map *map, uint64_t key1, uint64_t key2);

void map_free(struct map *map);

#endif
