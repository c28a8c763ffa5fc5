#include "collector/tally.h"

#include "collector/functions.h"
#include "collector/keeping.h"
#include "collector/log_queue.h"
#include "collector/simulation.h"

enum {
    LARGEST_BUDGET = 1 << 17
};

void tally_init(void)
{
    session->count.blocks = session->count.exits = 1;
    session->count.lengths = session->count.sites = 0;
    simulation_init();
}

static uint32_t add_exit(const struct recording_exit *exit, uint32_t slot)
{
    uint32_t count = session->count.exits;
    uint32_t index = session_claim(&count, settings.room.exits, "block exits");
    session->exits[index] = *exit;
    session->exits[index].slot = slot;
    /* The recorder reads the table while it grows. */
    __atomic_store_n(&session->count.exits, count, __ATOMIC_RELEASE);
    if (settings.site_counters)
        simulation_add_exit(index);
    return index;
}

uint32_t tally_add_exit(const struct recording_exit *exit)
{
    return add_exit(exit, functions_take_slot(exit->function));
}

uint32_t tally_add_implied_exit(const struct recording_exit *exit)
{
    return add_exit(exit, 0);
}

void tally_keep(void)
{
    struct recording_counts count = session->count;
    KEEP(count);
    KEEP_ITEMS(session->blocks, count.blocks);
    KEEP_ITEMS(session->lengths, count.lengths);
    KEEP_ITEMS(session->sites, count.sites);
    KEEP_ITEMS(session->exits, count.exits);
    if (!keeping_is_restoring())
        return;
    session->count.lengths = count.lengths;
    session->count.sites = count.sites;
    __atomic_store_n(&session->count.blocks, count.blocks, __ATOMIC_RELEASE);
    __atomic_store_n(&session->count.exits, count.exits, __ATOMIC_RELEASE);
    session_wake_recorder();
    for (uint32_t exit = 1; settings.site_counters && exit < count.exits; exit++)
        simulation_add_exit(exit);
}

static void add_to_slot(struct track *track, struct recording_node **node, uint32_t slot,
                        uint64_t times)
{
    *node = nodes_fit(track, *node, node_class_of(slot));
    node_slots(*node)[slot].count += times;
}

void tally_exit(struct track *track, uint32_t exit, uint64_t times, uint64_t *record)
{
    const struct recording_exit *taken = &session->exits[exit];
    add_to_slot(track, &track->node, taken->slot, times);
    track->instructions_run += times * tally_metered(taken, METER_INSTRUCTIONS);
    track->blocks_run += times * tally_metered(taken, METER_BLOCKS);
    if (settings.site_counters) {
        record[0] = simulation_record_head(exit, track->node);
        log_queue_add_record(track, record);
    }
}

void tally_call(struct track *track, struct recording_node **caller, uint32_t arc)
{
    struct recording_arc *entry = &session->arcs[arc];
    if (!entry->exit)
        entry->exit =
            tally_add_exit(&(struct recording_exit){.function = entry->caller, .arc = arc});
    add_to_slot(track, caller, session->exits[entry->exit].slot, 1);
}

static int64_t budget(enum meter meter)
{
    uint64_t share = settings.dump_every_blocks / METER_CELLS + 1;
    return meter == METER_BLOCKS && share < LARGEST_BUDGET ? (int64_t)share : LARGEST_BUDGET;
}

bool tally_meters_ran_out(const struct track *track)
{
    int64_t any = 0;
    for (int meter = 0; meter < METER_KINDS; meter++)
        for (int cell = 0; tally_has_meter(meter) && cell < METER_CELLS; cell++)
            any |= track->meters[meter][cell];
    return any < 0;
}

void tally_read_meters(struct track *track)
{
    uint64_t *totals[METER_KINDS] = {&track->instructions_run, &track->blocks_run};
    for (int meter = 0; meter < METER_KINDS; meter++) {
        for (int cell = 0; tally_has_meter(meter) && cell < METER_CELLS; cell++) {
            *totals[meter] += (uint64_t)(budget(meter) - track->meters[meter][cell]);
            track->meters[meter][cell] = budget(meter);
        }
    }
}
