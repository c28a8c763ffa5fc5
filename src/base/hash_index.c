#include "base/hash_index.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

void hash_index_grow(struct hash_index *index)
{
    size_t capacity = index->capacity ? index->capacity * 2 : 16;
    struct hash_slot *slots = memory_zeroed(capacity, sizeof *slots);
    memory_advise_dense(slots, capacity * sizeof *slots);
    for (size_t i = 0; i < index->capacity; i++) {
        if (!index->slots[i].item_plus_one)
            continue;
        size_t position = index->slots[i].hash & (capacity - 1);
        while (slots[position].item_plus_one)
            position = (position + 1) & (capacity - 1);
        slots[position] = index->slots[i];
    }
    free(index->slots);
    index->slots = slots;
    index->capacity = capacity;
}

void hash_index_free(struct hash_index *index)
{
    free(index->slots);
    VECTOR_FREE(&index->firsts);
    *index = (struct hash_index){0};
}

uint64_t hash_bytes(const char *bytes, size_t length)
{
    uint64_t hash = length;
    uint64_t word = 0;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_mix(hash, word);
    }
    word = 0;
    memcpy(&word, bytes, length);
    return hash_mix(hash, word);
}
