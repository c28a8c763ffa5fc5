/* What tally.c and the log's readers share: each exit's plan, and the opening and closing of calls.
 * The functions take the number of events so that the log's readers can make it a constant. */
#ifndef FINEGRIND_COLLECTOR_TALLY_PLAN_H
#define FINEGRIND_COLLECTOR_TALLY_PLAN_H

#include "collector/call_tree.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum action {
    ACTION_NONE,
    ACTION_CALL,
    ACTION_RETURN,
    ACTION_ROUNDS
};

struct call_plan {
    uint32_t arc : 22, action : 2, counts_call : 1, is_skipped_call : 1, is_split : 1;
};

_Static_assert(sizeof(struct call_plan) == sizeof(uint32_t) && RECORDING_ARC_LIMIT <= 1 << 22,
               "generated code logs one as a word");

/* What counting one exit takes. The log's readers touch nothing else while all goes well. */
struct plan {
    struct call_plan call;
    uint8_t executed, collected; /* instructions */
    bool collecting;
};

/* The events that follow from an exit's sites alone. */
static const struct {
    uint8_t site_kind, event;
} site_events[] = {{SITE_READ, EVENT_Dr},        {SITE_WRITE, EVENT_Dw},
                   {SITE_CONDITIONAL, EVENT_Bc}, {SITE_INDIRECT, EVENT_Bi},
                   {SITE_BUS, EVENT_Ge},         {SITE_SYSCALL, EVENT_sysCount}};

/* Their indexes. */
enum {
    PLANNED_Dr,
    PLANNED_Dw,
    PLANNED_Bc,
    PLANNED_Bi,
    PLANNED_Ge,
    PLANNED_sysCount,
    SITE_EVENTS
};

struct site_plan {
    uint16_t counts[SITE_EVENTS];
    uint8_t log_words;
};

/* Counts one record with sites, in plain C, and returns the next. */
uint64_t *tally_count_record(struct track *track, uint64_t *record);

extern struct plan *plans;
extern struct site_plan *site_plans;

/* The part of a track that changes at every call, held in registers while a log is read. */
struct cursor {
    char *next_frame;
    uint32_t *link;
};

ALWAYS_INLINE size_t frame_bytes(unsigned events)
{
    return sizeof(struct recording_tally_frame) + events * sizeof(uint64_t);
}

ALWAYS_INLINE struct cursor load_cursor(const struct track *track, unsigned events)
{
    return (struct cursor){track->tally_frames + track->area->tally_depth * frame_bytes(events),
                           track->link};
}

ALWAYS_INLINE void store_cursor(struct track *track, struct cursor cursor, unsigned events)
{
    track->area->tally_depth =
        (uint32_t)((size_t)(cursor.next_frame - track->tally_frames) / frame_bytes(events));
    track->link = cursor.link;
}

static inline uint32_t current_node(const struct track *track)
{
    return call_tree_node(track, track->link, settings.event_count);
}

ALWAYS_INLINE uint64_t *arc_inclusive(const struct track *track, uint64_t arc, unsigned events)
{
    return &track->arc_counts[arc * (events + 1UL) + 1];
}

/* Leaves the frame's `entry` to the caller. A frame without an edge leaves the link as it is. */
ALWAYS_INLINE struct recording_tally_frame *open_frame(struct track *track, struct cursor *cursor,
                                                       struct call_plan plan, unsigned events,
                                                       bool stacks)
{
    struct recording_tally_frame *frame = (void *)cursor->next_frame;
    cursor->next_frame += frame_bytes(events);
    uint32_t index = 0;
    if (stacks && !plan.is_skipped_call && cursor->link != track->merged_link) {
        index = *cursor->link;
        if (__builtin_expect(call_tree_edge(track, index, events)->arc != plan.arc, 0)) {
            size_t depth = (size_t)((char *)frame - track->tally_frames) / frame_bytes(events);
            index = call_tree_step(track, cursor->link, plan.arc, depth);
        }
        struct recording_edge *edge = call_tree_edge(track, index, events);
        edge->calls += plan.counts_call;
        cursor->link = index ? &edge->first : cursor->link;
    }
    frame->arc = plan.arc;
    frame->edge = index;
    return frame;
}

/* Leaves the frame's cost to the caller. */
ALWAYS_INLINE const struct recording_tally_frame *
close_frame(struct track *track, struct cursor *cursor, unsigned events, bool stacks)
{
    cursor->next_frame -= frame_bytes(events);
    const struct recording_tally_frame *frame = (void *)cursor->next_frame;
    if (stacks && __builtin_expect_with_probability(frame->edge != 0, 1, 0.999))
        cursor->link = &call_tree_edge(track, frame->edge, events)->next;
    return frame;
}

ALWAYS_INLINE void open_call(struct track *track, struct cursor *cursor, struct call_plan plan,
                             const uint64_t *totals, unsigned events, bool stacks)
{
    struct recording_tally_frame *frame = open_frame(track, cursor, plan, events, stacks);
#pragma GCC unroll 9
    for (unsigned event = 0; event < events; event++)
        frame->entry[event] = totals[event];
}

ALWAYS_INLINE void close_call(struct track *track, struct cursor *cursor, const uint64_t *totals,
                              unsigned events, bool stacks)
{
    const struct recording_tally_frame *frame = close_frame(track, cursor, events, stacks);
    uint64_t *inclusive = arc_inclusive(track, frame->arc, events);
    struct recording_edge *edge = call_tree_edge(track, frame->edge, events);
#pragma GCC unroll 9
    for (unsigned event = 0; event < events; event++) {
        uint64_t cost = totals[event] - frame->entry[event];
        inclusive[event] += cost;
        if (stacks)
            edge->inclusive[event] += cost;
    }
}

#endif
