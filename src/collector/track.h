/* What a collector follows for one thread. The modules that share it, from the bottom up:
 * call_tree and splits, simulation, tally, frames, stacks, callstack. */
#ifndef FINEGRIND_COLLECTOR_TRACK_H
#define FINEGRIND_COLLECTOR_TRACK_H

#include "collector/edge_index.h"
#include "collector/session.h"

struct track {
    struct recording_area *area;
    uint32_t area_index;
    uint32_t context;
    bool collecting_when_bare; /* at other times the context says */

    /* The area's arrays. */
    uint8_t *active;
    uint64_t *exit_counts, *arc_counts, *site_counts;
    struct recording_frame *frames_end;
    char *tally_frames, *edges;

    struct recording_frame *frame_limit; /* pushing below this calls for frames_make_room */

    struct stack_segment *segments; /* the newest is the stack in use */
    uint32_t segment_count;

    uint32_t *link;        /* the place in the calling-context tree; see call_tree.h */
    uint32_t *merged_link; /* the latest that was met beneath an ARC_MERGED */
    uint32_t *edge_words;
    struct edge_index edge_index;
    uint32_t nodes_for_inlines, nodes_for_callers; /* that a coarser folding would have spared */

    struct recording_split *splits;
    uint32_t *split_buckets, *split_chains; /* in the area, so that a forked child's are empty */
    uint32_t split_mask;
    uint64_t split_counts; /* made so far */

    struct simulator *simulator;
    uint64_t blocks_run;       /* with logs_exits; never reset */
    uint64_t instructions_run; /* likewise, collected or not */
};

/* Readies a zeroed track, with a new area mapped over `place`. False if there is none to have. */
bool track_init(struct track *track, void *place);

/* Gives a track, new or left by an ended thread, to a thread of this number and process. */
void track_assign(struct track *track, uint32_t thread, uint32_t pid);

/* Fills the area of a child about to be forked: the open frames and the tree, with no counts. */
void track_copy_for_fork(const struct track *track, struct recording_area *copy);

static inline bool track_collecting(const struct track *track)
{
    return track->context ? session->contexts[track->context].collecting
                          : track->collecting_when_bare;
}

#endif
