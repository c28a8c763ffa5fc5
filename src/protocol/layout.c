#include "protocol/layout.h"

static bool collects(const struct recording_settings *settings, enum recording_event event)
{
    if (event == EVENT_Ir)
        return true;
    if (event <= EVENT_DLmw)
        return settings->cache_sim;
    if (event <= EVENT_DLdmw)
        return settings->cache_sim && settings->write_back && !settings->cache_use;
    if (event <= EVENT_SpLoss2)
        return settings->cache_sim && settings->cache_use;
    if (event <= EVENT_Bim)
        return settings->branch_sim;
    if (event == EVENT_Ge)
        return settings->bus;
    return event == EVENT_sysCpuTime ? settings->systime == SYSTIME_NSEC
                                     : settings->systime != SYSTIME_NO;
}

static uint64_t place(uint64_t *cursor, uint64_t count, uint64_t item_bytes)
{
    enum {
        ALIGNMENT = 1 << 16
    };
    uint64_t start = *cursor;
    *cursor = (start + count * item_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return start;
}

static void lay_out_area(struct recording_settings *settings)
{
    uint64_t cursor = 0;
    /* Each node may have one more for what is merged below it. */
    uint64_t nodes =
        settings->stack_node_limit + settings->stack_node_limit / RECORDING_STACK_RESERVE_DIVISOR;
    uint64_t arc_bytes = (1 + settings->event_count) * sizeof(uint64_t);
    place(&cursor, 1, sizeof(struct recording_area));
    settings->area.active = place(&cursor, RECORDING_FUNCTION_LIMIT, 1);
    settings->area.exits = place(&cursor, RECORDING_EXIT_LIMIT, sizeof(uint64_t));
    settings->area.arcs = place(&cursor, RECORDING_ARC_LIMIT, arc_bytes);
    settings->area.sites =
        place(&cursor, RECORDING_SITE_LIMIT, settings->site_counters * sizeof(uint64_t));
    place(&cursor, RECORDING_FRAME_LIMIT, sizeof(struct recording_frame));
    settings->area.frames_end = cursor;
    settings->area.tally_frames = place(&cursor, settings->traced ? RECORDING_FRAME_LIMIT : 0,
                                        recording_tally_frame_bytes(settings));
    uint64_t splits = settings->split_limit + 1UL;
    settings->area.splits = place(&cursor, splits, sizeof(struct recording_split));
    settings->area.split_index =
        place(&cursor, splits, (1 + SPLIT_BUCKETS_AT_MOST) * sizeof(uint32_t));
    uint64_t edges = settings->stacks ? 2 * nodes + 4 : 1;
    settings->area.edge_words = place(&cursor, edges, sizeof(uint32_t));
    settings->area.edges = place(&cursor, edges, recording_edge_bytes(settings));
    settings->area.bytes = cursor;
}

static uint32_t split_limit(const struct recording_settings *settings)
{
    enum {
        ENOUGH_AT_FIRST = 1 << 16
    };
    if (!settings->stacks || settings->splitting == SPLITTING_NEVER)
        return 0;
    return settings->splitting == SPLITTING_ALWAYS && settings->stack_node_limit > ENOUGH_AT_FIRST
               ? settings->stack_node_limit
               : ENOUGH_AT_FIRST;
}

void recording_derive_settings(struct recording_settings *settings)
{
    settings->event_count = 0;
    for (int event = 0; event < EVENT_LIMIT; event++)
        if (collects(settings, event))
            settings->column[event] = settings->event_count++;
    for (int event = 0; event < EVENT_LIMIT; event++)
        if (!collects(settings, event))
            settings->column[event] = settings->event_count;

    settings->logs_exits |=
        settings->event_count > 1 || settings->repeatable || settings->dump_every_blocks;
    settings->traced = settings->logs_exits || settings->stacks;
    settings->site_counters = settings->event_count > 1 ? 2 : 0;
    if (collects(settings, EVENT_ILdmr))
        settings->site_counters = 3;
    if (collects(settings, EVENT_AcCost1))
        settings->site_counters = 6;
    settings->split_limit = split_limit(settings);
    lay_out_area(settings);
}

void recording_init_session(struct recording_session *session,
                            const struct recording_settings *settings, bool instrumenting)
{
    session->settings = *settings;
    session->instrumenting = instrumenting;
    session->objects[0].unnamed_rule = settings->default_rule;
    session->count =
        (struct recording_counts){.objects = 1, .functions = 1, .contexts = 1, .arcs = ARC_FIRST};
}
