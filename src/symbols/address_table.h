/* Sorting and searching arrays of structs whose first member is a uint64_t address. */
#ifndef FINEGRIND_SYMBOLS_ADDRESS_TABLE_H
#define FINEGRIND_SYMBOLS_ADDRESS_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* Stable, and linear in the count. The item size is a multiple of 8. */
void address_table_sort(void *items, size_t count, size_t item_bytes);

/* The number of items at or below the address: the one before that index may hold it. */
static inline size_t address_table_rank(const void *items, size_t count, size_t item_bytes,
                                        uint64_t address)
{
    size_t low = 0;
    while (count > 0) {
        size_t half = count / 2;
        const uint64_t *key = (const uint64_t *)((const char *)items + (low + half) * item_bytes);
        low = *key <= address ? low + count - half : low;
        count = half;
    }
    return low;
}

/* The same for a VECTOR. */
#define ADDRESS_TABLE_SORT(vector)                                                                 \
    address_table_sort((vector)->items, (vector)->count, sizeof *(vector)->items)
#define ADDRESS_TABLE_RANK(vector, address)                                                        \
    address_table_rank((vector)->items, (vector)->count, sizeof *(vector)->items, address)

#endif
