#include "base/graph.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define NONE UINT32_MAX

struct buckets buckets_build(const uint32_t *keys, size_t count, size_t key_count)
{
    uint32_t *first = memory_zeroed(key_count + 2, sizeof *first);
    for (size_t i = 0; i < count; i++)
        if (keys[i] != UINT32_MAX)
            first[keys[i] + 2]++;
    for (size_t key = 0; key < key_count; key++)
        first[key + 2] += first[key + 1];
    uint32_t *items = memory_zeroed(first[key_count + 1], sizeof *items);
    for (size_t i = 0; i < count; i++)
        if (keys[i] != UINT32_MAX)
            items[first[keys[i] + 1]++] = (uint32_t)i;
    return (struct buckets){first, items};
}

void buckets_free(struct buckets *buckets)
{
    free(buckets->first);
    free(buckets->items);
}

/* Tarjan's algorithm, with the path kept in the nodes. */
struct search_node {
    uint32_t number, lowest; /* 0 until visited */
    uint32_t next_link, parent;
};

uint32_t *graph_components(size_t node_count, const uint32_t *from, const uint32_t *to,
                           size_t link_count)
{
    struct buckets links = buckets_build(from, link_count, node_count);
    struct search_node *nodes = memory_zeroed(node_count, sizeof *nodes);
    uint32_t *components = memory_resize(NULL, node_count, sizeof *components);
    memset(components, 0xff, node_count * sizeof *components);
    uint32_t *open = memory_zeroed(node_count, sizeof *open);
    uint32_t open_count = 0;
    uint32_t visited = 0;

    for (uint32_t start = 0; start < node_count; start++) {
        uint32_t parent = NONE;
        for (uint32_t at = nodes[start].number ? NONE : start; at != NONE;) {
            struct search_node *node = &nodes[at];
            if (!node->number) {
                visited++;
                *node = (struct search_node){visited, visited, links.first[at], parent};
                open[open_count++] = at;
            }
            if (node->next_link < links.first[at + 1]) {
                uint32_t target = to[links.items[node->next_link]];
                if (!nodes[target].number) {
                    parent = at;
                    at = target; /* the same link is looked at again on the way back */
                    continue;
                }
                if (components[target] == NONE && nodes[target].lowest < node->lowest)
                    node->lowest = nodes[target].lowest;
                node->next_link++;
                continue;
            }
            if (node->lowest == node->number)
                while (components[at] == NONE)
                    components[open[--open_count]] = at;
            at = node->parent;
        }
    }
    free(open);
    free(nodes);
    buckets_free(&links);
    return components;
}
