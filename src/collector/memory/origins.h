/* The lasting call paths of allocations, and what is known of each node that enters an allocator.
 */
#ifndef FINEGRIND_COLLECTOR_MEMORY_ORIGINS_H
#define FINEGRIND_COLLECTOR_MEMORY_ORIGINS_H

#include "collector/memory/shared.h"
#include "collector/nodes.h"

struct origin_note {
    uint32_t origin : 22; /* of the call, for an allocator's node; else of the path. Or 0 */
    uint32_t is_known : 1;
    uint32_t is_nested : 1; /* beneath an allocator, so its calls do not count */
    uint32_t is_in_own : 1; /* beneath an --alloc-fn or --free-fn */
};

static inline const struct recording_allocator *origins_allocator(uint32_t function)
{
    return &shared_memory()->allocators[session->functions[function].rule.allocator];
}

void origins_study(struct track *track, const struct recording_node *node);

/* All but `origin` is then set. Needs no lock. */
static inline struct origin_note *origins_note(struct track *track,
                                               const struct recording_node *node)
{
    struct origin_note *note = &track->origin_notes[nodes_number(track, node)];
    if (!note->is_known)
        origins_study(track, node);
    return note;
}

/* The origin of what a node allocates at an arc's address. */
uint32_t origins_of_call(struct track *track, const struct recording_node *caller, uint32_t arc);

/* For a new track, and whenever its nodes or its thread change. */
void origins_forget_nodes(struct track *track);

/* In a forked child: new allocations get origins of their own. */
void origins_start_afresh(void);

#endif
