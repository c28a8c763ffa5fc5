#include "collector/table.h"

#include "collector/keeping.h"
#include "collector/pages.h"

struct table_entry {
    uint64_t key;
    uint32_t subkey, value;
};

static struct table_entry *find(const struct table *table, uint64_t key, uint32_t subkey)
{
    /* Addresses that lie near each other are sought together, so their entries do too. */
    uint64_t hash = (key >> 7 ^ key >> 36 ^ (uint64_t)subkey << 28) * 0x9e3779b97f4a7c15U;
    /* The top bits keep entries in order when the table doubles, so growing is a linear pass. */
    uint32_t mask = table->capacity - 1;
    uint32_t home = (uint32_t)((hash >> 32) * table->capacity >> 32) + (uint32_t)(key >> 4 & 7);
    for (uint32_t i = home & mask;; i = (i + 1) & mask) {
        struct table_entry *entry = &table->entries[i];
        if (!entry->value || (entry->key == key && entry->subkey == subkey))
            return entry;
    }
}

static void grow(struct table *table)
{
    struct table old = *table;
    table->capacity = old.capacity ? old.capacity * 2 : 1024;
    table->entries = pages_allocate_scattered(table->capacity * sizeof *table->entries);
    table->count = 0;
    for (uint32_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].value) {
            *find(table, old.entries[i].key, old.entries[i].subkey) = old.entries[i];
            table->count++;
        }
    }
    table_clear(&old);
}

uint32_t *table_slot(struct table *table, uint64_t key, uint32_t subkey)
{
    if (table->count >= table->capacity / 8 * 5)
        grow(table);
    struct table_entry *entry = find(table, key, subkey);
    if (!entry->value) {
        *entry = (struct table_entry){key, subkey, 0};
        table->count++;
    }
    return &entry->value;
}

uint32_t table_get(const struct table *table, uint64_t key, uint32_t subkey)
{
    return table->capacity ? find(table, key, subkey)->value : 0;
}

void table_clear(struct table *table)
{
    pages_free(table->entries, table->capacity * sizeof *table->entries);
    *table = (struct table){0};
}

void table_keep(struct table *table)
{
    if (keeping_is_restoring())
        table_clear(table);
    KEEP(table->count);
    KEEP(table->capacity);
    if (table->capacity && !table->entries)
        table->entries = pages_allocate_scattered(table->capacity * sizeof *table->entries);
    KEEP_ITEMS(table->entries, table->capacity);
}
