#include "collector/coroutines.h"

#include "collector/frames.h"
#include "collector/pages.h"
#include "collector/returns.h"
#include "collector/shadow.h"
#include "collector/tally.h"
#include "collector/tree.h"

enum {
    CALL_LIMIT = 1 << 20
};

static struct found_call *calls; /* the innermost first */

static struct recording_node *opener_of(const struct track *track, struct recording_node *node)
{
    const struct recording_node *root = coroutines_root(track, node);
    return nodes_newest(track, root ? nodes_parent(track, root) : node);
}

struct recording_node *coroutines_open(struct track *track, struct call_site site,
                                       uint32_t function, bool is_new_call)
{
    const struct recording_node *root = coroutines_root(track, track->node);
    struct recording_node *opener = opener_of(track, track->node);
    if (root) {
        site.address = node_arc(root)->address;
        site.object = node_arc(root)->object;
    }
    uint32_t arc = functions_arc(ARC_COROUTINE, node_function(opener), &site, function);
    track->has_special_calls = true;
    if (is_new_call)
        tally_call(track, &opener, arc);
    return tree_follow(track, &opener, arc, true);
}

static struct recording_node *follow(struct track *track, struct recording_node **from,
                                     uint32_t arc)
{
    functions_link(arc);
    return tree_follow(track, from, arc, true);
}

/* Follows the first `count` calls inwards, from the node that made the last of them. */
static struct recording_node *descend(struct track *track, struct recording_node *node,
                                      size_t count)
{
    while (count--) {
        const struct found_call *call = &calls[count];
        if (nodes_are_full(track))
            return NULL;
        struct recording_node *caller = node;
        node = follow(track, &caller, call->arc);
        shadow_set(track, call->stack_pointer, caller);
        if (call->jump)
            node = follow(track, &node, call->jump);
    }
    return node;
}

/* The outermost function that was found. `start` is the call that began the stack, or NULL. */
static struct recording_node *reopen(struct track *track, struct call_site site, uint32_t function,
                                     const struct found_call *start)
{
    const struct recording_arc *first = &session->arcs[start ? start->arc : 0];
    site.return_address = first->return_address;
    site.target = start ? first->target : session->functions[function].address;
    struct recording_node *node =
        coroutines_open(track, site, start ? first->callee : function, false);
    return start && start->jump ? follow(track, &node, start->jump) : node;
}

struct recording_node *coroutines_resume(struct track *track, const struct call_site *site,
                                         uint32_t function, uint64_t stack_pointer,
                                         struct recording_node *shadowed)
{
    if (shadowed && !coroutines_root(track, shadowed))
        return shadowed;
    if (!calls)
        calls = pages_allocate(CALL_LIMIT * sizeof *calls);
    const struct recording_node *opener = opener_of(track, track->node);
    bool has_opener = shadowed && opener_of(track, shadowed) == opener;
    uint64_t pc = site->target;
    if (shadowed &&
        frames_confirm(track, shadowed, pc, stack_pointer,
                       node_arc(coroutines_root(track, shadowed))->return_address) &&
        has_opener)
        return shadowed;
    const struct found_call *start = NULL;
    struct recording_node *anchor = NULL;
    uint32_t outermost = function;
    size_t count = 0;
    for (; count < CALL_LIMIT; count++) {
        struct found_call *call = &calls[count];
        if (!returns_find_call(outermost, stack_pointer, frames_bytes(pc, outermost), call))
            break;
        const struct recording_arc *arc = &session->arcs[call->arc];
        if (arc->kind == ARC_COROUTINE) {
            start = call;
            break;
        }
        outermost = arc->caller;
        pc = arc->return_address;
        stack_pointer = call->stack_pointer;
        anchor = shadow_get(track, stack_pointer);
        if (anchor && node_function(anchor) == outermost && !anchor->in_coroutine) {
            count++;
            break;
        }
        anchor = NULL;
    }
    /* The stack tells nothing. */
    if (has_opener && !count && !start)
        return shadowed;
    struct recording_node *node =
        descend(track, anchor ? anchor : reopen(track, *site, outermost, start), count);
    return node ? node : reopen(track, *site, function, NULL);
}
