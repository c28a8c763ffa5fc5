#include "stacks/sample_tree.h"

#include "base/hash_index.h"

void sample_tree_free(struct sample_tree *tree)
{
    VECTOR_FREE(&tree->nodes);
    VECTOR_FREE(&tree->last_path);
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
    size_t shared = 0;
    for (; shared < tree->last_path.count && shared < frames->count; shared++) {
        const struct sample_node *known = &tree->nodes.items[tree->last_path.items[shared]];
        struct code_location frame = frames->items[frames->count - 1 - shared];
        if (known->address != frame.address || known->module != frame.module)
            break;
        node = tree->last_path.items[shared];
    }
    tree->last_path.count = shared;
    for (size_t i = frames->count - shared; i-- > 0;) {
        struct code_location frame = frames->items[i];
        if (tree->nodes.count >= SAMPLE_TREE_NODE_LIMIT &&
            map_get(&tree->children, hash_pair(node, frame.module), frame.address) == MAP_ABSENT)
            return merge(tree, frames);
        node = child_of(tree, node, frame);
        VECTOR_PUSH(&tree->last_path, node);
    }
    return node;
}
