#include "recorder/slots.h"

#include "recorder/site_events.h"

#include <string.h>
#include <sys/param.h>

static const uint8_t work_kinds[WORK_KINDS] = {SITE_READ,     SITE_WRITE, SITE_CONDITIONAL,
                                               SITE_INDIRECT, SITE_BUS,   SITE_SYSCALL};

struct work slots_work(const struct session *session, const struct recording_exit *exit,
                       unsigned first, unsigned end)
{
    bool has_last = end >= exit->instructions && exit->instructions;
    unsigned instructions = exit->kind == EXIT_ROUNDS
                                ? has_last
                                : end - first + (has_last ? exit->stub_instructions : 0);
    struct work work = {.instructions = (int16_t)instructions};
    if (!session->settings.site_counters)
        return work;
    uint32_t first_site = session->shared->blocks[exit->block].first_site;
    int16_t runs[SITE_KINDS] = {0};
    for (uint32_t i = 0; i < exit->sites; i++) {
        struct recording_site site =
            session->shared->sites[(first_site + i) % RECORDING_SITE_LIMIT];
        if (site.instruction >= first && site.instruction < end && site.kind < SITE_KINDS)
            runs[site.kind]++;
    }
    for (unsigned i = 0; i < WORK_KINDS; i++)
        work.runs[i] = runs[work_kinds[i]];
    return work;
}

void slots_add_runs(const struct recording_settings *settings, const uint64_t runs[WORK_KINDS],
                    uint64_t *row)
{
#pragma GCC unroll 8
    for (unsigned i = 0; i < WORK_KINDS; i++)
        site_events_add_runs(settings, work_kinds[i], runs[i], row);
}

void slots_add_work(const struct recording_settings *settings, const struct work *work,
                    uint64_t times, uint64_t *row)
{
    uint64_t runs[WORK_KINDS] = {0};
    row[0] += times * (uint64_t)work->instructions;
    slots_sum_runs(runs, work, times);
    slots_add_runs(settings, runs, row);
}

static struct work sum_of(struct work work, struct work other, int sign)
{
    work.instructions = (int16_t)(work.instructions + sign * other.instructions);
    for (unsigned i = 0; i < WORK_KINDS; i++)
        work.runs[i] = (int16_t)(work.runs[i] + sign * other.runs[i]);
    return work;
}

struct work slots_work_up_to(const struct function_layout *layout, uint32_t exit)
{
    return exit < layout->exit_work.count
               ? layout->exit_work.items[exit]
               : (struct work){.instructions = layout->exits.items[exit].instructions};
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
static uint32_t list_exit(struct session *session, const struct recording_exit *exit)
{
    struct work own = slots_work(session, exit, 0, exit->instructions);
    struct function_layout *layout = &session->layouts.items[exit->function];
    VECTOR_LENGTHEN(&layout->exits, 1);
    struct listed_exit listed = {
        (uint32_t)session->places.count, place_of_implied(session, layout, exit->follows),
        place_of_implied(session, layout, exit->joins), .is_implied = !exit->slot};
    struct work whole = sum_of(own, slots_work_up_to(layout, listed.follows), 1);
    listed.instructions = whole.instructions;
    listed.blocks = (int8_t)(layout->exits.items[listed.follows].blocks + (own.instructions != 0));
    uint32_t place = (uint32_t)layout->exits.count;
    VECTOR_PUSH(&layout->exits, listed);
    if (session->settings.site_counters) {
        VECTOR_LENGTHEN(&layout->exit_work, place + 1);
        layout->exit_work.items[place] = whole;
    }
    if (listed.is_implied)
        return place;
    VECTOR_LENGTHEN(&layout->slots, exit->slot + 1U);
    struct work net = sum_of(whole, slots_work_up_to(layout, listed.joins), -1);
    layout->slots.items[exit->slot] = (struct slot_use){
        place, session->shared->arcs[exit->arc].link,
        listed.blocks - layout->exits.items[listed.joins].blocks, net.instructions};
    if (session->settings.site_counters) {
        VECTOR_LENGTHEN(&layout->work, layout->slots.count);
        layout->work.items[exit->slot] = net;
    }
    return place;
}

bool slots_read_exits(struct session *session, uint32_t most)
{
    struct recording_counts limit = session_counts(session);
    VECTOR_LENGTHEN(&session->layouts, limit.functions);
    for (; most && session->places.count < limit.exits; most--) {
        struct recording_exit exit = session->shared->exits[session->places.count];
        bool is_sound = session->places.count && exit.function < limit.functions &&
                        (!exit.slot || exit.slot >= NODE_FIRST_SLOT) && exit.slot < NODE_SLOT_LIMIT;
        VECTOR_PUSH(&session->places, is_sound ? list_exit(session, &exit) : 0);
    }
    return !most;
}
