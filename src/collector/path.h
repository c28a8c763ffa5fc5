/* One path of a track's tree, indexed by function and by arc, so that a new node's place in a
 * recursion is found without a walk to the root. New nodes mostly lie near each other, so moving
 * the path to the next one is cheap. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_PATH_H
#define FINEGRIND_COLLECTOR_PATH_H

#include "collector/nodes.h"

enum {
    PATH_BUCKETS = 1024
};

/* Steps are numbered by their node's depth, from 1. */
struct path_step {
    uint32_t node, arc, context, function;
    uint16_t same_function_bucket, same_arc_bucket; /* the next step above, or 0 */
    uint16_t last_first;                            /* the deepest step so far that is_first */
    uint16_t chain_start;                           /* likewise, that no jump led to */
};

struct path {
    uint32_t depth;
    uint16_t by_function[PATH_BUCKETS], by_arc[PATH_BUCKETS];
    struct path_step steps[NODE_DEPTH_LIMIT + 1];
};

/* Makes the path end at a node, or be empty for NULL. */
void path_reach(struct track *track, const struct recording_node *node);

/* These return the deepest such step, or 0. */
uint32_t path_find_function(const struct path *path, uint32_t function);
uint32_t path_find_arc(const struct path *path, uint32_t arc, uint32_t caller_context,
                       uint32_t context);

#endif
