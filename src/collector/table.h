/* A hash table from 96-bit keys to non-zero indices, in a collector's own pages. A zeroed table is
 * empty. Nothing is removed singly. */
#ifndef FINEGRIND_COLLECTOR_TABLE_H
#define FINEGRIND_COLLECTOR_TABLE_H

#include <stdint.h>

struct table {
    struct table_entry *entries;
    uint32_t count, capacity;
};

/* Returns the place of the key's value, valid until the next call. A new key's value is 0. */
uint32_t *table_slot(struct table *table, uint64_t key, uint32_t subkey);

/* Returns the key's value, or 0. */
uint32_t table_get(const struct table *table, uint64_t key, uint32_t subkey);

void table_clear(struct table *table);

/* See keeping.h. */
void table_keep(struct table *table);

#endif
