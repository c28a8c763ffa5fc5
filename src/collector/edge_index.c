#include "collector/edge_index.h"

#include "collector/pages.h"

#include <string.h>

struct edge_entry {
    uint32_t arc, edge;
};

/* A handle is the place of a table's first entry, above the logarithm of its size. */
enum {
    SIZE_BITS = 5,
    FIRST_SIZE_LOG = 1,
    FIRST_CAPACITY = 1 << 12,
    LONGEST_SEARCH = 8
};

static uint32_t size_log(uint32_t handle)
{
    return handle % (1U << SIZE_BITS);
}

static struct edge_entry *table_of(const struct edge_index *index, uint32_t handle)
{
    return &index->entries[handle >> SIZE_BITS];
}

/* The arc's entry, or an empty one for it; NULL if there is neither nearby. */
static inline struct edge_entry *search(const struct edge_index *index, uint32_t handle,
                                        uint32_t arc)
{
    struct edge_entry *table = table_of(index, handle);
    uint32_t mask = (1U << size_log(handle)) - 1;
    uint32_t start = arc * 0x9e3779b1U >> (32 - size_log(handle));
    for (uint32_t i = 0; i <= (mask & (LONGEST_SEARCH - 1)); i++) {
        struct edge_entry *entry = &table[(start + i) & mask];
        if (entry->arc == arc || !entry->arc)
            return entry;
    }
    return NULL;
}

uint32_t edge_index_find(const struct edge_index *index, uint32_t handle, uint32_t arc)
{
    const struct edge_entry *entry = handle ? search(index, handle, arc) : NULL;
    return entry ? entry->edge : 0;
}

static void grow(struct edge_index *index, uint32_t needed)
{
    uint32_t capacity = index->capacity ? index->capacity : FIRST_CAPACITY;
    while (capacity < needed)
        capacity *= 2;
    struct edge_entry *entries = pages_allocate_dense(capacity * sizeof *entries);
    if (index->entries) {
        memcpy(entries, index->entries, index->used * sizeof *entries);
        pages_free(index->entries, index->capacity * sizeof *entries);
    }
    index->entries = entries;
    index->capacity = capacity;
}

static uint32_t take_table(struct edge_index *index, uint32_t log)
{
    uint32_t handle = index->unused_tables[log];
    if (handle) {
        index->unused_tables[log] = table_of(index, handle)->edge;
        table_of(index, handle)->edge = 0;
        return handle;
    }
    if (index->used + (1U << log) > index->capacity)
        grow(index, index->used + (1U << log));
    handle = index->used << SIZE_BITS | log;
    index->used += 1U << log;
    return handle;
}

static void release_table(struct edge_index *index, uint32_t handle)
{
    struct edge_entry *table = table_of(index, handle);
    for (uint32_t i = 0; i < 1U << size_log(handle); i++)
        table[i] = (struct edge_entry){0};
    table->edge = index->unused_tables[size_log(handle)];
    index->unused_tables[size_log(handle)] = handle;
}

/* Returns the handle of a larger table with the same entries. */
static uint32_t enlarge(struct edge_index *index, uint32_t old)
{
    uint32_t count = 1U << size_log(old);
    for (uint32_t log = size_log(old) + 1;; log++) {
        uint32_t handle = take_table(index, log);
        const struct edge_entry *from = table_of(index, old), *end = from + count;
        for (struct edge_entry *to = NULL; from < end; from++) {
            if (from->arc && !(to = search(index, handle, from->arc)))
                break;
            if (from->arc)
                *to = *from;
        }
        release_table(index, from == end ? old : handle);
        if (from == end)
            return handle;
    }
}

void edge_index_add(struct edge_index *index, uint32_t *handle, uint32_t arc, uint32_t edge)
{
    if (!*handle)
        *handle = take_table(index, FIRST_SIZE_LOG);
    struct edge_entry *entry;
    while (!(entry = search(index, *handle, arc)))
        *handle = enlarge(index, *handle);
    *entry = (struct edge_entry){arc, edge};
}
