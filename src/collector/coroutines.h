/* Paths on stacks other than the thread's own. A coroutine counts as called by its *opener*: the
 * function on the thread's own stack that last switched away from it. */
#ifndef FINEGRIND_COLLECTOR_COROUTINES_H
#define FINEGRIND_COLLECTOR_COROUTINES_H

#include "collector/functions.h"
#include "collector/nodes.h"

/* The outermost node of the path that began a stack, or NULL if it lies on the thread's own. */
static inline struct recording_node *coroutines_root(const struct track *track,
                                                     struct recording_node *node)
{
    struct recording_node *root = NULL;
    for (; node && node->in_coroutine; node = nodes_parent(track, node))
        root = node;
    return root;
}

/* The node for the first function of a stack that the track switches to, at this site. */
struct recording_node *coroutines_open(struct track *track, struct call_site site,
                                       uint32_t function, bool is_new_call);

/* The node in which a function goes on at this stack pointer. `shadowed` is the shadow's, if that
 * is of the function; it is taken if the program's stack and the opener agree with it. Otherwise
 * the path is made again from the stack, and the shadow with it. */
struct recording_node *coroutines_resume(struct track *track, const struct call_site *site,
                                         uint32_t function, uint64_t stack_pointer,
                                         struct recording_node *shadowed);

#endif
