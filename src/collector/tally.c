#include "collector/tally.h"

#include "collector/call_tree.h"
#include "collector/pages.h"
#include "collector/simulation.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum action {
    ACTION_NONE,
    ACTION_CALL,
    ACTION_RETURN,
    ACTION_ROUNDS
};

enum {
    CACHE_EVENTS = EVENT_DLmw + 1
};

/* What counting one exit takes. The log's readers touch nothing else while all goes well. */
struct plan {
    uint32_t arc;
    uint8_t executed, collected; /* instructions */
    uint8_t action;
    bool counts_call : 1, is_skipped_call : 1, collecting : 1;
};

struct site_plan {
    uint64_t block_address;
    uint32_t first_site;
    uint16_t sites, reads, writes;
    uint8_t log_words, conditionals, indirects, bus_events, syscalls;
};

static struct plan *plans;
static struct site_plan *site_plans;

void tally_init(void)
{
    if (!plans) {
        plans = pages_allocate_dense(RECORDING_EXIT_LIMIT * sizeof *plans);
        site_plans = pages_allocate_dense(RECORDING_EXIT_LIMIT * sizeof *site_plans);
        simulation_init();
    }
    session->count.blocks = 1;
    session->count.exits = session->count.lengths = session->count.sites = 0;
    tally_add_exit(&(struct recording_exit){.kind = EXIT_RETURN, .log_words = 1}, true);
}

static struct site_plan plan_sites(const struct recording_exit *exit, bool collecting)
{
    const struct recording_block *block = &session->blocks[exit->block];
    uint16_t counts[SITE_SYSCALL + 1] = {0};
    for (uint32_t i = 0; collecting && i < exit->sites; i++)
        counts[session->sites[block->first_site + i].kind]++;
    return (struct site_plan){
        .block_address = block->address,
        .first_site = block->first_site,
        .sites = exit->sites,
        .log_words = exit->log_words ? exit->log_words : 1,
        .reads = counts[SITE_READ],
        .writes = counts[SITE_WRITE],
        .conditionals = (uint8_t)counts[SITE_CONDITIONAL],
        .indirects = (uint8_t)counts[SITE_INDIRECT],
        .bus_events = (uint8_t)counts[SITE_BUS],
        .syscalls = (uint8_t)counts[SITE_SYSCALL],
    };
}

static struct plan plan_call(uint32_t arc)
{
    const struct recording_context *callee = &session->contexts[session->arcs[arc].callee];
    return (struct plan){.arc = arc,
                         .action = ACTION_CALL,
                         .counts_call = callee->collecting,
                         .is_skipped_call = arc < ARC_FIRST || callee->host};
}

uint32_t tally_add_exit(const struct recording_exit *exit, bool closes_frame)
{
    uint32_t index = session_claim(&session->count.exits, RECORDING_EXIT_LIMIT, "block exits");
    session->exits[index] = *exit;
    struct plan plan = exit->arc ? plan_call(exit->arc) : (struct plan){0};
    plan.collecting = session->contexts[session->blocks[exit->block].context].collecting;
    plan.executed = exit->kind == EXIT_ROUNDS ? 1 : exit->instructions + exit->stub_instructions;
    plan.collected = plan.collecting ? plan.executed : 0;
    if (closes_frame || exit->kind == EXIT_ROUNDS)
        plan.action = closes_frame ? ACTION_RETURN : ACTION_ROUNDS;
    plans[index] = plan;
    if (settings.site_counters)
        site_plans[index] = plan_sites(exit, plan.collecting);
    return index;
}

/* The part of a track that changes at every call, held in registers while a log is read. */
struct cursor {
    char *next_frame;
    uint32_t node;
};

ALWAYS_INLINE size_t frame_bytes(unsigned events)
{
    return sizeof(struct recording_tally_frame) + events * sizeof(uint64_t);
}

ALWAYS_INLINE struct cursor load_cursor(const struct track *track, unsigned events)
{
    return (struct cursor){track->tally_frames + track->area->tally_depth * frame_bytes(events),
                           track->node};
}

ALWAYS_INLINE void store_cursor(struct track *track, struct cursor cursor, unsigned events)
{
    track->area->tally_depth =
        (uint32_t)((size_t)(cursor.next_frame - track->tally_frames) / frame_bytes(events));
    track->node = cursor.node;
}

/* A frame keeps no room for the node to return to: that is its edge's parent, and a frame without
 * an edge has left the node as it was. */
ALWAYS_INLINE void open_call(struct track *track, struct cursor *cursor, struct plan plan,
                             const uint64_t *totals, unsigned events, bool stacks)
{
    struct recording_tally_frame *frame = (void *)cursor->next_frame;
    cursor->next_frame += frame_bytes(events);
    uint32_t index = 0;
    if (stacks && !plan.is_skipped_call) {
        index = call_tree_find(track, cursor->node, plan.arc, events);
        if (__builtin_expect(!index, 0))
            index = call_tree_add(track, cursor->node, plan.arc);
        struct recording_edge *edge = call_tree_edge(track, index, events);
        edge->calls += plan.counts_call;
        cursor->node = index ? edge->child : cursor->node;
    }
    frame->arc = plan.arc;
    frame->edge = index;
#pragma GCC unroll 9
    for (unsigned event = 0; event < events; event++)
        frame->entry[event] = totals[event];
}

ALWAYS_INLINE void close_call(struct track *track, struct cursor *cursor, const uint64_t *totals,
                              unsigned events, bool stacks)
{
    cursor->next_frame -= frame_bytes(events);
    const struct recording_tally_frame *frame = (void *)cursor->next_frame;
    uint64_t *inclusive = &track->arc_counts[frame->arc * (events + 1UL) + 1];
    struct recording_edge *edge = call_tree_edge(track, frame->edge, events);
    if (stacks)
        cursor->node = frame->edge ? edge->parent : cursor->node;
#pragma GCC unroll 9
    for (unsigned event = 0; event < events; event++) {
        uint64_t cost = totals[event] - frame->entry[event];
        inclusive[event] += cost;
        if (stacks)
            edge->inclusive[event] += cost;
    }
}

ALWAYS_INLINE void read_exits(struct track *track, const uint32_t *log, const uint32_t *end,
                              bool stacks)
{
    struct cursor cursor = load_cursor(track, 1);
    uint64_t *exit_counts = track->exit_counts;
    const struct plan *all_plans = plans;
    uint64_t total = track->area->totals[0];
    uint64_t executed = 0;
    track->blocks_run += (uint64_t)(end - log);
    while (log < end) {
        uint32_t exit = *log++;
        const struct plan *plan = &all_plans[exit];
        exit_counts[exit]++;
        total += plan->collected;
        executed += plan->executed;
        if (plan->action == ACTION_NONE)
            continue;
        if (plan->action == ACTION_CALL) {
            open_call(track, &cursor, *plan, &total, 1, stacks);
        } else if (plan->action == ACTION_RETURN) {
            close_call(track, &cursor, &total, 1, stacks);
        } else {
            uint64_t further = (log[0] | (uint64_t)log[1] << 32) - 1;
            log += 2;
            exit_counts[exit] += further;
            total += further * plan->collected;
            executed += further;
        }
    }
    track->area->totals[0] = total;
    track->instructions_run += executed;
    store_cursor(track, cursor, 1);
}

ALWAYS_INLINE void run_sites(struct track *track, uint32_t exit, const uint64_t *record,
                             uint64_t *clock, unsigned line_shift)
{
    struct hierarchy *caches = &track->simulator->caches;
    const struct probe *probe = &simulation_probes[site_plans[exit].first_site];
    const struct probe *end = probe + site_plans[exit].sites;
    const uint64_t *index = caches->probe_index;
    uint64_t *stamps = caches->probe_stamps;
    for (; probe < end; probe++) {
        uint64_t address = record[probe->word] + (uint64_t)(int64_t)probe->offset;
        if (line_shift && cache_probe(index + probe->index, stamps, address >> line_shift,
                                      (address + probe->last_byte) >> line_shift, ++*clock))
            continue;
        caches->clock = *clock;
        simulation_run_site(track, exit, (uint32_t)(probe - simulation_probes), record,
                            plans[exit].collecting);
        *clock = caches->clock;
    }
}

/* `line_shift` is 0 where probes cannot be used. */
ALWAYS_INLINE void read_records(struct track *track, uint64_t *log, const uint64_t *end,
                                unsigned events, bool only_cache, bool stacks, unsigned line_shift)
{
    struct cursor cursor = load_cursor(track, events);
    uint64_t *totals = track->area->totals;
    uint64_t clock = track->simulator->caches.clock;
    while (log < end) {
        uint32_t exit = (uint32_t)log[0];
        const struct plan *plan = &plans[exit];
        const struct site_plan *sites = &site_plans[exit];
        track->exit_counts[exit]++;
        track->blocks_run++;
        track->instructions_run += plan->executed;
        totals[EVENT_Ir] += plan->collected;
        totals[only_cache ? EVENT_Dr : settings.column[EVENT_Dr]] += sites->reads;
        totals[only_cache ? EVENT_Dw : settings.column[EVENT_Dw]] += sites->writes;
        if (!only_cache) {
            totals[settings.column[EVENT_Bc]] += sites->conditionals;
            totals[settings.column[EVENT_Bi]] += sites->indirects;
            totals[settings.column[EVENT_Ge]] += sites->bus_events;
            totals[settings.column[EVENT_sysCount]] += sites->syscalls;
        }
        log[0] = sites->block_address;
        run_sites(track, exit, log, &clock, line_shift);
        log += sites->log_words;
        if (plan->action == ACTION_CALL)
            open_call(track, &cursor, *plan, totals, events, stacks);
        else if (plan->action == ACTION_RETURN)
            close_call(track, &cursor, totals, events, stacks);
    }
    track->simulator->caches.clock = clock;
    store_cursor(track, cursor, events);
}

void tally_log(struct track *track, void *log, const void *end)
{
    if (!settings.site_counters) {
        if (settings.stacks)
            read_exits(track, log, end, true);
        else
            read_exits(track, log, end, false);
        return;
    }
    /* The usual simulation gets loops of its own, with every size a constant. */
    const struct hierarchy *caches = &track->simulator->caches;
    unsigned line_shift = caches->probe_index ? caches->level[LEVEL_D1].line_shift : 0;
    bool usual = settings.cache_sim && settings.event_count == CACHE_EVENTS && line_shift == 6;
    if (usual && settings.stacks)
        read_records(track, log, end, CACHE_EVENTS, true, true, 6);
    else if (usual)
        read_records(track, log, end, CACHE_EVENTS, true, false, 6);
    else
        read_records(track, log, end, settings.event_count, false, settings.stacks, line_shift);
}

void tally_exit(struct track *track, uint32_t exit, uint64_t times, void *record)
{
    if (settings.site_counters) {
        uint64_t *words = record;
        words[0] = exit;
        tally_log(track, words, words + 1);
        return;
    }
    track->exit_counts[exit] += times;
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
    struct plan plan = plan_call((uint32_t)frame->arc);
    plan.counts_call &= is_new_call;
    arc_row(track, frame->arc)[0] += plan.counts_call;
    frame->entry_ir = track->area->totals[0];
    if (!settings.traced || frame->arc == ARC_SILENT)
        return;
    unsigned events = settings.event_count;
    struct cursor cursor = load_cursor(track, events);
    open_call(track, &cursor, plan, track->area->totals, events, settings.stacks);
    if (frame->arc == ARC_SIGNAL) {
        /* A handler is a root of the tree. The frame's spare field keeps the interrupted node. */
        frame->host_return = cursor.node;
        cursor.node = 0;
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
        track->node = (uint32_t)frame->host_return;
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
    row[0] += plan_call(arc).counts_call;
    for (unsigned event = 0; event < settings.event_count; event++)
        row[1 + event] += track->area->totals[event] - entry[event];
}

void tally_syscall_time(struct track *track, uint32_t site, int counter, uint64_t nanoseconds)
{
    track->site_counts[(size_t)site * settings.site_counters + (size_t)counter] += nanoseconds;
    track->area->totals[settings.column[EVENT_sysTime + counter]] += nanoseconds;
}
