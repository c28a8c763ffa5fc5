#include "collector/path.h"

static void pop(struct path *path)
{
    const struct path_step *step = &path->steps[path->depth--];
    path->by_function[step->function % PATH_BUCKETS] = step->same_function_bucket;
    path->by_arc[step->arc % PATH_BUCKETS] = step->same_arc_bucket;
}

/* The step already names its node. */
static void push(struct path *path, const struct track *track)
{
    uint16_t depth = (uint16_t)++path->depth;
    struct path_step *step = &path->steps[depth];
    const struct recording_node *node = nodes_at(track, step->node);
    step->arc = node->arc;
    step->context = node->context;
    step->function = node_function(node);
    step->last_first = node->is_first ? depth : step[-1].last_first;
    step->chain_start = node_arc(node)->kind == ARC_JUMP ? step[-1].chain_start : depth;
    step->same_function_bucket = path->by_function[step->function % PATH_BUCKETS];
    step->same_arc_bucket = path->by_arc[step->arc % PATH_BUCKETS];
    path->by_function[step->function % PATH_BUCKETS] = path->by_arc[step->arc % PATH_BUCKETS] =
        depth;
}

void path_reach(struct track *track, const struct recording_node *node)
{
    struct path *path = track->path;
    uint32_t depth = node ? node->depth : 0;
    uint32_t shared = depth;
    for (; shared; shared--, node = nodes_at(track, node->parent)) {
        uint32_t number = nodes_number(track, node);
        if (shared <= path->depth && path->steps[shared].node == number)
            break;
        path->steps[shared].node = number;
    }
    while (path->depth > shared)
        pop(path);
    while (path->depth < depth)
        push(path, track);
}

uint32_t path_find_function(const struct path *path, uint32_t function)
{
    uint32_t at = path->by_function[function % PATH_BUCKETS];
    while (at && path->steps[at].function != function)
        at = path->steps[at].same_function_bucket;
    return at;
}

uint32_t path_find_arc(const struct path *path, uint32_t arc, uint32_t caller_context,
                       uint32_t context)
{
    uint32_t at = path->by_arc[arc % PATH_BUCKETS];
    while (at && (path->steps[at].arc != arc || path->steps[at].context != context ||
                  path->steps[at - 1].context != caller_context))
        at = path->steps[at].same_arc_bucket;
    return at;
}
