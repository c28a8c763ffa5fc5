/* The samples so far, as a tree of code addresses with their owners at the roots. */
#ifndef FINEGRIND_STACKS_SAMPLE_TREE_H
#define FINEGRIND_STACKS_SAMPLE_TREE_H

#include "stacks/unwind.h"

#define NO_NODE UINT32_MAX

enum {
    SAMPLE_TREE_NODE_LIMIT = 2000000
};

struct sample_counts {
    int64_t samples;
    int64_t extra; /* the waiting ones among them, or the events that they stand for */
};

/* Parents come before their children. */
struct sample_node {
    uint64_t address;
    uint32_t module, parent;
    struct sample_counts own;
};

/* A zeroed tree is empty. */
struct sample_tree {
    VECTOR(struct sample_node) nodes;
    struct map children;
    VECTOR(uint32_t) last_path; /* from the root; the next stack mostly begins the same way */
    bool merged; /* the limit was reached; new stacks since then keep only their innermost frame */
};

void sample_tree_free(struct sample_tree *tree);

/* The last frame is the owner. Returns the node of the first. */
uint32_t sample_tree_add(struct sample_tree *tree, const frame_list *frames);

#endif
