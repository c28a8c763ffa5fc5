/* The loops that read a log. A traced run spends most of its time here. */
#include "collector/simulation.h"
#include "collector/splits.h"
#include "collector/tally.h"
#include "collector/tally_plan.h"
#include "collector/x86/replay.h"

enum {
    BATCH_RECORDS = 512
};

struct call_event {
    struct call_plan plan;
    uint32_t exit;
    uint64_t total;
};

_Static_assert(sizeof(struct call_event) == sizeof(struct tally_call), "one reads as the other");

static uint32_t word_of(struct call_plan plan)
{
    uint32_t word;
    __builtin_memcpy(&word, &plan, sizeof word);
    return word;
}

ALWAYS_INLINE void follow_event(struct track *track, struct cursor *cursor,
                                const struct call_event *event, bool stacks)
{
    struct call_plan plan = event->plan;
    if (stacks && plan.is_split)
        splits_add(track, call_tree_node(track, cursor->link, 1), event->exit,
                   plan.action == ACTION_ROUNDS ? event->total : 1);
    if (plan.action == ACTION_CALL)
        open_call(track, cursor, plan, &event->total, 1, stacks);
    else if (plan.action == ACTION_RETURN)
        close_call(track, cursor, &event->total, 1, stacks);
}

/* The loop is bound by the chain of loads from one link to the next. So plain returns and foreseen
 * calls have ways of their own, and a call that returns at once needs no frame. */
static void follow_stacks(struct track *track, const struct call_event *event,
                          const struct call_event *end)
{
    const uint32_t plain_return = word_of((struct call_plan){.action = ACTION_RETURN});
    const uint32_t plain_call =
        word_of((struct call_plan){.action = ACTION_CALL, .counts_call = 1});
    const uint32_t plain_exit = word_of((struct call_plan){.is_split = 1});
    /* In a copy, the counters' stores cannot change these. */
    struct track fixed = {.edges = track->edges, .arc_counts = track->arc_counts};
    struct cursor cursor = load_cursor(track, 1);
    for (; event < end; event++) {
        uint32_t word = word_of(event->plan);
        if (word == plain_return) {
            close_call(&fixed, &cursor, &event->total, 1, true);
            continue;
        }
        if (word == plain_exit) {
            uint32_t node = call_tree_node(track, cursor.link, 1);
            for (; event + 1 < end && word_of(event[1].plan) == plain_exit; event++)
                splits_add(track, node, event->exit, 1);
            splits_add(track, node, event->exit, 1);
            continue;
        }
        uint32_t index = *cursor.link, arc = word ^ plain_call;
        struct recording_edge *edge = call_tree_edge(&fixed, index, 1);
        if (__builtin_expect(edge->arc != arc, 0)) {
            follow_event(track, &cursor, event, true);
            continue;
        }
        edge->calls++;
        if (event + 1 < end && word_of(event[1].plan) == plain_return) {
            uint64_t cost = event[1].total - event[0].total;
            cursor.link = &edge->next;
            edge->inclusive[0] += cost;
            *arc_inclusive(&fixed, arc, 1) += cost;
            event++;
            continue;
        }
        volatile struct recording_tally_frame *frame = (void *)cursor.next_frame;
        frame->arc = arc;
        frame->edge = index;
        frame->entry[0] = event->total;
        cursor = (struct cursor){cursor.next_frame + frame_bytes(1), &edge->first};
    }
    store_cursor(track, cursor, 1);
}

void tally_calls(struct track *track, const void *log, const void *end)
{
    if (settings.stacks) {
        follow_stacks(track, log, end);
        return;
    }
    struct cursor cursor = load_cursor(track, 1);
    for (const struct call_event *event = log; event < (const struct call_event *)end; event++)
        follow_event(track, &cursor, event, false);
    store_cursor(track, cursor, 1);
}

/* Counts all of such a record but one execution of its exit, and returns the instructions to add.
 */
static uint64_t count_rare(struct track *track, uint32_t exit, uint64_t times)
{
    track->exit_counts[exit] += times - 1;
    track->instructions_run += times * (plans[exit].executed - plans[exit].collected);
    return times * plans[exit].collected;
}

/* Counts exits without a branch on their kind, which a CPU would often mispredict, and sets calls
 * and returns aside for a loop of their own. */
static void read_exits(struct track *track, const uint32_t *log, const uint32_t *end)
{
    uint64_t *exit_counts = track->exit_counts;
    uint64_t total = track->area->totals[0];
    track->blocks_run += (uint64_t)(end - log);
    while (log < end) {
        struct call_event events[BATCH_RECORDS + 1];
        struct call_event *event = events;
        for (const uint32_t *stop = end - log > BATCH_RECORDS ? log + BATCH_RECORDS : end;
             log < stop;) {
            uint32_t record = *log++;
            uint32_t exit = record % (1U << RECORD_EXIT_BITS);
            if (__builtin_expect(record & RECORD_IS_RARE, 0)) {
                uint64_t times = 1;
                if (plans[exit].call.action == ACTION_ROUNDS) {
                    times = log[0] | (uint64_t)log[1] << 32;
                    log += 2;
                    *event++ = (struct call_event){.exit = exit, .total = times};
                }
                total += count_rare(track, exit, times);
            }
            total += record >> RECORD_INSTRUCTIONS_SHIFT;
            event->exit = exit;
            event->total = total;
            event += (record & RECORD_IS_EVENT) != 0;
            exit_counts[exit]++;
        }
        for (struct call_event *found = events; found < event; found++)
            found->plan = plans[found->exit].call;
        tally_calls(track, events, event);
    }
    track->instructions_run += total - track->area->totals[0];
    track->area->totals[0] = total;
}

static void follow_call(struct track *track, struct call_plan plan)
{
    unsigned events = settings.event_count;
    struct cursor cursor = load_cursor(track, events);
    if (plan.action == ACTION_CALL)
        open_call(track, &cursor, plan, track->area->totals, events, settings.stacks);
    else
        close_call(track, &cursor, track->area->totals, events, settings.stacks);
    store_cursor(track, cursor, events);
}

uint64_t *tally_count_record(struct track *track, uint64_t *record)
{
    uint32_t exit = (uint32_t)record[0];
    const struct site_plan *sites = &site_plans[exit];
    uint64_t *totals = track->area->totals;
    track->exit_counts[exit]++;
    track->blocks_run++;
    track->instructions_run += plans[exit].executed;
    totals[EVENT_Ir] += plans[exit].collected;
    for (size_t i = 0; i < SITE_EVENTS; i++)
        totals[settings.column[site_events[i].event]] += sites->counts[i];
    if (plans[exit].call.is_split)
        splits_add(track, current_node(track), exit, 1);
    simulation_run(track, exit, record);
    if (plans[exit].call.action != ACTION_NONE)
        follow_call(track, plans[exit].call);
    return record + sites->log_words;
}

static void read_records(struct track *track, uint64_t *record, uint64_t *end)
{
    uint64_t displaced = *end;
    if (displaced)
        *end = EXIT_END_OF_LOG;
    while (record < end)
        record = replay_has_code(track, (uint32_t)record[0]) ? replay_run(track, record)
                                                             : tally_count_record(track, record);
    if (displaced)
        *end = displaced;
}

void tally_log(struct track *track, void *log, void *end)
{
    if (log == end)
        return;
    if (settings.site_counters)
        read_records(track, log, end);
    else
        read_exits(track, log, end);
}
