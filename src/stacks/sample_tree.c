#include "stacks/sample_tree.h"

#include "base/hash_index.h"

void sample_tree_free(struct sample_tree *tree)
{
    VECTOR_FREE(&tree->nodes);
    map_free(&tree->children);
    tree->merged = false;
}

static uint32_t child_of(struct sample_tree *tree, uint32_t parent, struct code_location frame)
{
    uint32_t *child = map_slot(&tree->children, hash_pair(parent, frame.module), frame.address);
    if (*child == MAP_ABSENT) {
        *child = (uint32_t)tree->nodes.count;
        VECTOR_PUSH(&tree->nodes,
                    (struct sample_node){frame.address, frame.module, parent, {0, 0}});
    }
    return *child;
}

static uint32_t merge(struct sample_tree *tree, const frame_list *frames)
{
    uint32_t node = child_of(tree, NO_NODE, frames->items[frames->count - 1]);
    if (frames->count == 1)
        return node;
    tree->merged = true;
    node = child_of(tree, node, (struct code_location){MARK_MERGED, MODULE_MARK});
    return child_of(tree, node, frames->items[0]);
}

uint32_t sample_tree_add(struct sample_tree *tree, const frame_list *frames)
{
    uint32_t node = NO_NODE;
    for (size_t i = frames->count; i-- > 0;) {
        struct code_location frame = frames->items[i];
        if (tree->nodes.count >= SAMPLE_TREE_NODE_LIMIT &&
            map_get(&tree->children, hash_pair(node, frame.module), frame.address) == MAP_ABSENT)
            return merge(tree, frames);
        node = child_of(tree, node, frame);
    }
    return node;
}
