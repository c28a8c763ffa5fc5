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

bool slots_read_exits(struct session *session, uint32_t most)
{
    struct recording_counts limit = session_counts(session);
    VECTOR_LENGTHEN(&session->slots, limit.functions);
    for (; most && session->exits_read < limit.exits; session->exits_read++, most--) {
        struct recording_exit exit = session->shared->exits[session->exits_read];
        struct work work = slots_work(session, &exit, 0, exit.instructions);
        if (session->settings.site_counters)
            VECTOR_PUSH(&session->work, work);
        if (exit.function >= limit.functions || exit.slot < NODE_FIRST_SLOT ||
            exit.slot >= NODE_SLOT_LIMIT)
            continue;
        slot_uses *uses = &session->slots.items[exit.function];
        VECTOR_LENGTHEN(uses, exit.slot + 1);
        /* An arc is older than its exits, but the count of arcs may have been read first. */
        uint32_t arc = exit.arc < RECORDING_ARC_LIMIT ? exit.arc : 0;
        uses->items[exit.slot] = (struct slot_use){session->exits_read, work.instructions,
                                                   session->shared->arcs[arc].link};
    }
    return !most;
}
