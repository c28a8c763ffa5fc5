#include "recorder/slots.h"

#include "recorder/site_events.h"

#include <string.h>
#include <sys/param.h>

struct work slots_work(const struct session *session, const struct recording_exit *exit,
                       unsigned first, unsigned end)
{
    bool has_last = end >= exit->instructions && exit->instructions;
    if (exit->kind == EXIT_ROUNDS)
        return (struct work){.instructions = has_last};
    struct work work = {.instructions =
                            (uint16_t)(end - first + (has_last ? exit->stub_instructions : 0))};
    if (!session->settings.site_counters)
        return work;
    uint32_t first_site = session->shared->blocks[exit->block % RECORDING_BLOCK_LIMIT].first_site;
    for (uint32_t i = 0; i < exit->sites; i++) {
        struct recording_site site =
            session->shared->sites[(first_site + i) % RECORDING_SITE_LIMIT];
        if (site.instruction >= first && site.instruction < end && site.kind < SITE_KINDS)
            work.sites[site.kind]++;
    }
    return work;
}

void slots_add_work(const struct recording_settings *settings, const struct work *work,
                    uint64_t times, uint64_t *row)
{
    row[0] += times * work->instructions;
#pragma GCC unroll 16
    for (unsigned kind = 0; kind < SITE_KINDS; kind++)
        if (site_event_of_run((uint8_t)kind).sign)
            site_events_add_runs(settings, (uint8_t)kind, times * work->sites[kind], row);
}

/* The place of an implied exit in this list, or 0. */
static uint32_t place_of_implied(const struct session *session,
                                 const struct function_layout *layout, uint32_t index)
{
    uint32_t place = index < session->places.count ? session->places.items[index] : 0;
    bool is_there = place < layout->exits.count && layout->exits.items[place].index == index &&
                    layout->exits.items[place].is_implied;
    return is_there ? place : 0;
}

/* Returns its place. */
static uint32_t list_exit(struct session *session, const struct recording_exit *exit,
                          uint16_t instructions)
{
    struct function_layout *layout = &session->layouts.items[exit->function];
    VECTOR_LENGTHEN(&layout->exits, 1);
    struct listed_exit listed = {(uint32_t)session->places.count,
                                 place_of_implied(session, layout, exit->follows),
                                 place_of_implied(session, layout, exit->joins),
                                 .is_implied = !exit->slot};
    struct listed_exit before = layout->exits.items[listed.follows];
    struct listed_exit joined = layout->exits.items[listed.joins];
    listed.instructions = (int16_t)(before.instructions + instructions);
    listed.blocks = (int8_t)(before.blocks + (instructions != 0));
    uint32_t place = (uint32_t)layout->exits.count;
    VECTOR_PUSH(&layout->exits, listed);
    if (listed.is_implied)
        return place;
    VECTOR_LENGTHEN(&layout->slots, exit->slot + 1);
    /* An arc is older than its exits, but the count of arcs may have been read first. */
    uint32_t arc = exit->arc < RECORDING_ARC_LIMIT ? exit->arc : 0;
    layout->slots.items[exit->slot] =
        (struct slot_use){place, session->shared->arcs[arc].link, listed.blocks - joined.blocks,
                          listed.instructions - joined.instructions};
    return place;
}

bool slots_read_exits(struct session *session, uint32_t most)
{
    struct recording_counts limit = session_counts(session);
    VECTOR_LENGTHEN(&session->layouts, limit.functions);
    for (; most && session->places.count < limit.exits; most--) {
        struct recording_exit exit = session->shared->exits[session->places.count];
        struct work work = slots_work(session, &exit, 0, exit.instructions);
        if (session->settings.site_counters)
            VECTOR_PUSH(&session->work, work);
        bool is_sound = session->places.count && exit.function < limit.functions &&
                        (!exit.slot || exit.slot >= NODE_FIRST_SLOT) && exit.slot < NODE_SLOT_LIMIT;
        VECTOR_PUSH(&session->places, is_sound ? list_exit(session, &exit, work.instructions) : 0);
    }
    return !most;
}
