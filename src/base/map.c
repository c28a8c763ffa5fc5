#include "base/map.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct __attribute__((packed, aligned(4))) map_entry {
    uint64_t key1, key2;
    uint32_t value;
};

static struct map_entry *find(const struct map *map, uint64_t key1, uint64_t key2)
{
    uint64_t hash = (key1 ^ key1 >> 32) * 0x9e3779b97f4a7c15U + key2;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
    size_t mask = map->capacity - 1;
    for (size_t i = (size_t)(hash >> 32) & mask;; i = (i + 1) & mask) {
        struct map_entry *entry = &map->entries[i];
        if (entry->value == MAP_ABSENT || (entry->key1 == key1 && entry->key2 == key2))
            return entry;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->entries = memory_resize(NULL, map->capacity, sizeof *map->entries);
    memory_advise_dense(map->entries, map->capacity * sizeof *map->entries);
    memset(map->entries, 0xff, map->capacity * sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value != MAP_ABSENT)
            *find(map, old.entries[i].key1, old.entries[i].key2) = old.entries[i];
    free(old.entries);
}

uint32_t map_get(const struct map *map, uint64_t key1, uint64_t key2)
{
    return map->capacity ? find(map, key1, key2)->value : MAP_ABSENT;
}

uint32_t *map_slot(struct map *map, uint64_t key1, uint64_t key2)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    struct map_entry *entry = find(map, key1, key2);
    if (entry->value == MAP_ABSENT) {
        entry->key1 = key1;
        entry->key2 = key2;
        map->count++;
    }
    return &entry->value;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
