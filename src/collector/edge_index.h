/* Finds a node's edges by their arcs. Each node has a small table of its own: a large tree fits no
 * cache of the host's, and one table for all would cost a miss for every search. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_EDGE_INDEX_H
#define FINEGRIND_COLLECTOR_EDGE_INDEX_H

#include <stdint.h>

enum {
    EDGE_INDEX_SIZES = 32
};

/* A zeroed index is empty. */
struct edge_index {
    struct edge_entry *entries;
    uint32_t used, capacity;
    uint32_t unused_tables[EDGE_INDEX_SIZES]; /* a list for each size */
};

/* The caller keeps a handle for each node, which starts as 0. An arc is never 0. */
uint32_t edge_index_find(const struct edge_index *index, uint32_t handle, uint32_t arc);
void edge_index_add(struct edge_index *index, uint32_t *handle, uint32_t arc, uint32_t edge);

#endif
