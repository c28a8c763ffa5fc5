/* Directed graphs over dense indices, and their strongly connected components. */
#ifndef FINEGRIND_BASE_GRAPH_H
#define FINEGRIND_BASE_GRAPH_H

#include <stddef.h>
#include <stdint.h>

/* Items grouped by a key: those with key k are items[first[k]] up to items[first[k + 1]]. */
struct buckets {
    uint32_t *first, *items;
};

/* Groups the numbers below `count` by keys[number], keeping their order. A key of UINT32_MAX leaves
 * its number out. */
struct buckets buckets_build(const uint32_t *keys, size_t count, size_t key_count);
void buckets_free(struct buckets *buckets);

static inline uint32_t buckets_size(const struct buckets *buckets, size_t key)
{
    return buckets->first[key + 1] - buckets->first[key];
}

/* Link i leads from from[i] to to[i]. Returns each node's component, to be freed; nodes that reach
 * each other share one, and all are below `node_count`. */
uint32_t *graph_components(size_t node_count, const uint32_t *from, const uint32_t *to,
                           size_t link_count);

#endif
