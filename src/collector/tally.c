#include "collector/tally.h"

#include "collector/pages.h"
#include "collector/simulation.h"
#include "collector/splits.h"
#include "collector/tally_plan.h"
#include "collector/x86/replay.h"

#include <string.h>

uint32_t *tally_records;
struct plan *plans;
struct site_plan *site_plans;
bool tally_has_splits;

void tally_init(void)
{
    if (!plans) {
        /* A load waits for an earlier store whose address differs only in its page number, so an
         * exit's plan must not lie at the same offset as its counter. */
        enum {
            STAGGER = 277
        };
        plans = pages_allocate_dense((RECORDING_EXIT_LIMIT + STAGGER) * sizeof *plans);
        plans += STAGGER;
        site_plans = pages_allocate_dense(RECORDING_EXIT_LIMIT * sizeof *site_plans);
        tally_records = pages_allocate(RECORDING_EXIT_LIMIT * sizeof *tally_records);
        simulation_init();
    }
    replay_init();
    session->count.blocks = 1;
    session->count.exits = session->count.lengths = session->count.sites = 0;
    tally_add_exit(&(struct recording_exit){0}, false);
    tally_add_exit(&(struct recording_exit){.kind = EXIT_RETURN, .log_words = 1}, true);
}

static struct site_plan plan_sites(const struct recording_exit *exit, struct plan plan)
{
    const struct recording_block *block = &session->blocks[exit->block];
    struct site_plan sites = {.log_words = exit->log_words ? exit->log_words : 1};
    for (uint32_t i = 0; plan.collecting && i < exit->sites; i++)
        for (size_t event = 0; event < SITE_EVENTS; event++)
            sites.counts[event] +=
                session->sites[block->first_site + i].kind == site_events[event].site_kind;
    return sites;
}

static struct call_plan plan_call(uint32_t arc)
{
    const struct recording_context *callee = &session->contexts[session->arcs[arc].callee];
    return (struct call_plan){.arc = arc,
                              .action = ACTION_CALL,
                              .counts_call = callee->collecting,
                              .is_skipped_call = arc < ARC_FIRST || callee->host};
}

static uint32_t record_of(uint32_t exit, struct plan plan)
{
    _Static_assert(RECORDING_EXIT_LIMIT <= 1 << RECORD_EXIT_BITS, "an exit must fit its record");
    if (settings.site_counters)
        return exit;
    bool is_rare = plan.call.action == ACTION_ROUNDS || plan.collected != plan.executed;
    bool is_event = plan.call.action != ACTION_NONE || plan.call.is_split;
    return exit | (is_event && plan.call.action != ACTION_ROUNDS ? RECORD_IS_EVENT : 0) |
           (is_rare ? RECORD_IS_RARE : (uint32_t)plan.collected << RECORD_INSTRUCTIONS_SHIFT);
}

uint32_t tally_add_exit(const struct recording_exit *exit, bool closes_frame)
{
    uint32_t index = session_claim(&session->count.exits, RECORDING_EXIT_LIMIT, "block exits");
    session->exits[index] = *exit;
    struct plan plan = {.call = exit->arc ? plan_call(exit->arc) : (struct call_plan){0}};
    plan.collecting = session->contexts[session->blocks[exit->block].context].collecting;
    plan.executed = exit->kind == EXIT_ROUNDS ? 1 : exit->instructions + exit->stub_instructions;
    plan.collected = plan.collecting ? plan.executed : 0;
    if (closes_frame || exit->kind == EXIT_ROUNDS)
        plan.call.action = closes_frame ? ACTION_RETURN : ACTION_ROUNDS;
    plan.call.is_split = splits_cover(&session->blocks[exit->block]);
    tally_has_splits |= plan.call.is_split;
    plans[index] = plan;
    if (settings.logs_exits)
        tally_records[index] = record_of(index, plan);
    if (settings.site_counters) {
        site_plans[index] = plan_sites(exit, plan);
        replay_add_exit(index);
    }
    return index;
}

bool tally_is_split(uint32_t exit)
{
    return plans[exit].call.is_split;
}

void tally_next_split_stage(void (*on_unsplit_exit)(uint32_t block))
{
    session_stop_threads();
    splits_next_stage();
    tally_has_splits = false;
    for (uint32_t exit = 0; exit < session->count.exits; exit++) {
        if (!plans[exit].call.is_split)
            continue;
        uint32_t block = session->exits[exit].block;
        plans[exit].call.is_split = splits_cover(&session->blocks[block]);
        tally_has_splits |= plans[exit].call.is_split;
        if (settings.logs_exits)
            tally_records[exit] = record_of(exit, plans[exit]);
        if (!plans[exit].call.is_split && on_unsplit_exit)
            on_unsplit_exit(block);
    }
}

uint32_t tally_call_word(uint32_t exit)
{
    uint32_t word;
    memcpy(&word, &plans[exit].call, sizeof word);
    return word;
}

void tally_exit(struct track *track, uint32_t exit, uint64_t times, void *record)
{
    if (settings.site_counters) {
        uint64_t *words = record;
        words[0] = exit;
        tally_count_record(track, words);
        return;
    }
    track->exit_counts[exit] += times;
    if (plans[exit].call.is_split)
        splits_add(track, current_node(track), exit, times);
    track->area->totals[0] += times * plans[exit].collected;
    track->instructions_run += times * plans[exit].executed;
}

static uint64_t *arc_row(const struct track *track, uint64_t arc)
{
    return &track->arc_counts[arc * (settings.event_count + 1U)];
}

static struct recording_tally_frame *newest_tally_frame(const struct track *track)
{
    unsigned events = settings.event_count;
    return (void *)(load_cursor(track, events).next_frame - frame_bytes(events));
}

void tally_enter(struct track *track, struct recording_frame *frame, bool is_new_call)
{
    struct call_plan plan = plan_call((uint32_t)frame->arc);
    plan.counts_call &= is_new_call;
    arc_row(track, frame->arc)[0] += is_new_call;
    frame->entry_ir = track->area->totals[0];
    if (!settings.traced || frame->arc == ARC_SILENT)
        return;
    unsigned events = settings.event_count;
    struct cursor cursor = load_cursor(track, events);
    open_call(track, &cursor, plan, track->area->totals, events, settings.stacks);
    if (frame->arc == ARC_SIGNAL) {
        /* A handler is a root of the tree. The frame's spare field keeps the interrupted link. */
        frame->host_return = (uint64_t)cursor.link;
        cursor.link = call_tree_top(track);
    }
    store_cursor(track, cursor, events);
}

void tally_leave(struct track *track, const struct recording_frame *frame)
{
    struct recording_area *area = track->area;
    if (frame->arc == ARC_SILENT)
        return;
    const uint64_t *entry = settings.traced ? newest_tally_frame(track)->entry : &frame->entry_ir;
    if (frame->arc == ARC_SIGNAL) {
        area->handlers_ir += area->totals[0] - entry[0];
        memcpy(area->totals, entry, settings.event_count * sizeof *entry);
        track->link = (uint32_t *)frame->host_return;
    }
    if (!settings.traced) {
        arc_row(track, frame->arc)[1] += area->totals[0] - entry[0];
        return;
    }
    struct cursor cursor = load_cursor(track, settings.event_count);
    close_call(track, &cursor, area->totals, settings.event_count, settings.stacks);
    store_cursor(track, cursor, settings.event_count);
}

void tally_invent_call(struct track *track, const struct recording_frame *root, uint32_t arc)
{
    const uint64_t *entry = settings.traced ? newest_tally_frame(track)->entry : &root->entry_ir;
    uint64_t *row = arc_row(track, arc);
    row[0]++;
    for (unsigned event = 0; event < settings.event_count; event++)
        row[1 + event] += track->area->totals[event] - entry[event];
}

void tally_syscall_time(struct track *track, uint32_t site, int counter, uint64_t nanoseconds)
{
    uint64_t *word = &track->site_counts[(size_t)site * settings.site_counters + (size_t)counter];
    *word += nanoseconds;
    if (tally_has_splits)
        splits_add_site(track, current_node(track), word, nanoseconds);
    track->area->totals[settings.column[EVENT_sysTime + counter]] += nanoseconds;
}
