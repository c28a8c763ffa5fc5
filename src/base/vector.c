#include "base/vector.h"

#include "base/memory.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
    size_t grown = *capacity + *capacity / 2 + 8;
    *capacity = grown > needed ? grown : needed;
    items = memory_resize(items, *capacity, item_bytes);
    memory_advise_dense(items, *capacity * item_bytes);
    return items;
}
