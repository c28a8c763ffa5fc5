/* A hash index over an array that the caller owns, at 8 bytes a slot. The caller compares keys:
 *
 *     struct hash_probe probe = hash_index_probe(&index, hash);
 *     while (hash_probe_next(&probe))
 *         if (equal(items[probe.item], key))
 *             return probe.item;
 *     hash_probe_insert(&probe, new_item);
 *
 * A zeroed index is empty. Nothing is removed. */
#ifndef FINEGRIND_BASE_HASH_INDEX_H
#define FINEGRIND_BASE_HASH_INDEX_H

#include "base/hash.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash_slot {
    uint32_t hash, item_plus_one;
};

struct hash_index {
    struct hash_slot *slots;
    size_t count, capacity;
    VECTOR(uint32_t) firsts;          /* of each group, plus one */
    VECTOR(uint64_t) ranks;           /* the highest of each group */
    VECTOR(struct hash_slot) waiting; /* items that no probe has needed yet */
};

struct hash_probe {
    struct hash_index *index;
    size_t position;
    uint32_t hash, item;
    uint32_t *first; /* of the group, until it has been offered */
};

void hash_index_grow(struct hash_index *index);
void hash_index_settle(struct hash_index *index);
void hash_index_free(struct hash_index *index);

uint64_t hash_bytes(const char *bytes, size_t length);

static inline uint32_t hash_shorten(uint64_t hash)
{
    return (uint32_t)(hash * 0xd6e8feb86659fd93U >> 32);
}

static inline struct hash_probe hash_index_probe(struct hash_index *index, uint64_t hash)
{
    if (index->count >= index->capacity / 4 * 3)
        hash_index_grow(index);
    uint32_t short_hash = hash_shorten(hash);
    return (struct hash_probe){index, short_hash & (index->capacity - 1), short_hash, 0, NULL};
}

/* The same where a part of the key, the group, is a small index that often decides alone. A group's
 * first item is kept in a plain array, which spares a cache miss when groups come in order. Use one
 * kind of probe for an index. */
static inline struct hash_probe hash_index_probe_group(struct hash_index *index, uint32_t group,
                                                       uint64_t hash)
{
    while (index->firsts.count <= group)
        VECTOR_PUSH(&index->firsts, 0);
    if (index->waiting.count > 0)
        hash_index_settle(index);
    struct hash_probe probe = hash_index_probe(index, hash);
    probe.first = &index->firsts.items[group];
    return probe;
}

/* For an index with groups, before each probe. `rank` is a part of the key that mostly rises within
 * a group, such as an address. A key above all earlier ones is new: then this adds the item,
 * without the cache miss of a probe, and returns true. */
bool hash_index_add_highest(struct hash_index *index, uint32_t group, uint64_t rank, uint64_t hash,
                            size_t item);

/* Moves to the next item that may be equal. Returns false when there is none. */
static inline bool hash_probe_next(struct hash_probe *probe)
{
    if (probe->first) {
        if (!*probe->first)
            return false;
        probe->item = *probe->first - 1;
        probe->first = NULL;
        return true;
    }
    for (;;) {
        struct hash_slot slot = probe->index->slots[probe->position];
        if (!slot.item_plus_one)
            return false;
        probe->position = (probe->position + 1) & (probe->index->capacity - 1);
        if (slot.hash == probe->hash) {
            probe->item = slot.item_plus_one - 1;
            return true;
        }
    }
}

/* Only after hash_probe_next() has returned false. */
static inline void hash_probe_insert(struct hash_probe *probe, size_t item)
{
    if (probe->first) {
        *probe->first = (uint32_t)item + 1;
        return;
    }
    probe->index->slots[probe->position] = (struct hash_slot){probe->hash, (uint32_t)item + 1};
    probe->index->count++;
}

#endif
