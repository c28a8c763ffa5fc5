#include "collector/track.h"

#include "collector/call_tree.h"
#include "collector/frames.h"
#include "collector/simulation.h"
#include "collector/splits.h"
#include "collector/stacks.h"

#include <string.h>

bool track_init(struct track *track, void *place)
{
    int index = session_add_area(place);
    if (index < 0)
        return false;
    char *area = place;
    track->area = place;
    track->area_index = (uint32_t)index;
    track->active = (uint8_t *)(area + settings.area.active);
    track->exit_counts = (uint64_t *)(area + settings.area.exits);
    track->arc_counts = (uint64_t *)(area + settings.area.arcs);
    track->site_counts = (uint64_t *)(area + settings.area.sites);
    track->frames_end = (struct recording_frame *)(area + settings.area.frames_end);
    track->tally_frames = area + settings.area.tally_frames;
    track->edge_words = (uint32_t *)(area + settings.area.edge_words);
    track->edges = area + settings.area.edges;
    frames_init(track);
    stacks_init(track);
    call_tree_init(track);
    splits_init(track);
    return true;
}

void track_assign(struct track *track, uint32_t thread, uint32_t pid)
{
    struct recording_area *area = track->area;
    bool counted_apart = area->pid != pid || (settings.separate_threads && area->thread != thread);
    if (area->thread && counted_apart)
        session_request(REQUEST_RELEASE, track->area_index, 0, 0);
    area->thread = thread;
    area->pid = pid;
    area->live = true;
    track->collecting_when_bare = settings.collect_at_start;
    simulation_assign(track);
}

/* Copies rows that end in event_count counters, leaving out the last `counters` words. */
static void copy_rows(char *to, const char *from, size_t count, size_t row_bytes, size_t counters)
{
    for (size_t offset = 0; offset < count * row_bytes; offset += row_bytes)
        memcpy(to + offset, from + offset, row_bytes - counters * sizeof(uint64_t));
}

void track_copy_for_fork(const struct track *track, struct recording_area *copy)
{
    const struct recording_area *area = track->area;
    char *bytes = (char *)copy;
    *copy = (struct recording_area){
        .top_frame = area->top_frame,
        .address = area->address,
        .thread = 1,
        .live = true,
        .inlines_folded = area->inlines_folded,
        .tally_depth = area->tally_depth,
        .edge_count = area->edge_count,
    };
    memcpy(bytes + settings.area.active, track->active, session->count.functions);
    struct recording_frame *frame = (void *)(bytes + (area->top_frame - area->address));
    for (const struct recording_frame *open = frames_top(track); open < track->frames_end; open++) {
        *frame = *open;
        frame++->entry_ir = 0;
    }
    copy_rows(bytes + settings.area.tally_frames, track->tally_frames, area->tally_depth,
              recording_tally_frame_bytes(&settings), settings.event_count);
    memcpy(bytes + settings.area.edge_words, track->edge_words,
           area->edge_count * sizeof *track->edge_words);
    copy_rows(bytes + settings.area.edges, track->edges, area->edge_count,
              recording_edge_bytes(&settings), settings.event_count + 1U);
}
