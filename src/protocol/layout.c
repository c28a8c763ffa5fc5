#include "protocol/layout.h"

#include "protocol/memory.h"

#include <sys/param.h>

static bool collects(const struct recording_settings *settings, enum recording_event event)
{
    if (event == EVENT_Ir)
        return true;
    if (event <= EVENT_DLmw)
        return settings->cache_sim;
    if (event <= EVENT_DLdmw)
        return settings->cache_sim && settings->write_back && !settings->cache_use;
    if (event <= EVENT_Bim)
        return settings->branch_sim;
    if (event <= EVENT_SpLoss2)
        return settings->cache_sim && settings->cache_use;
    if (event >= EVENT_Allocs && event <= EVENT_Reallocs)
        return settings->heap;
    if (event >= EVENT_Cycles && event <= EVENT_CyTLB)
        return settings->cycles;
    if (event == EVENT_Ge)
        return settings->bus;
    return event == EVENT_sysCpuTime ? settings->systime == SYSTIME_NSEC
                                     : settings->systime != SYSTIME_NO;
}

static uint64_t round_to_huge_page(uint64_t bytes)
{
    return (bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
}

/* Each table begins shortly before the first huge page that it may get. */
static uint64_t place(uint64_t *cursor, uint64_t count, uint64_t item_bytes)
{
    if (!count)
        return *cursor;
    uint64_t start = round_to_huge_page(*cursor + SMALL_PAGES_BYTES) - SMALL_PAGES_BYTES;
    *cursor = start + count * item_bytes;
    return start;
}

static void lay_out_area(struct recording_settings *settings)
{
    enum {
        STACK_NODES_FOR_NODE = 6,
        FEWEST_NODES = 2000,
        MOST_NODES = 240000,
        /* 7 is usual. Code is kept only of runs whose arenas never lack memory. */
        UNITS_FOR_NODE = 10,
        AMPLE_UNITS_FOR_NODE = 28,
        FEWEST_UNITS = 1 << 18,
        BOOKINGS_FOR_NODE = 10
    };
    size_t nodes = settings->stack_node_limit / STACK_NODES_FOR_NODE;
    nodes /= settings->scarcity && !settings->repeatable ? 4 : 1;
    settings->full_nodes = (uint32_t)MIN(MAX(nodes, (size_t)FEWEST_NODES), (size_t)MOST_NODES);
    uint32_t units = recording_keeps_code(settings) && !settings->repeatable && !settings->scarcity
                         ? AMPLE_UNITS_FOR_NODE
                         : UNITS_FOR_NODE;
    settings->full_units = MAX(settings->full_nodes * units, (uint32_t)FEWEST_UNITS);
    settings->full_bookings = settings->full_nodes * BOOKINGS_FOR_NODE;
    uint64_t bookings =
        settings->site_counters ? settings->full_bookings + RECORDING_SPARE_BOOKINGS : 0;
    uint64_t cursor = sizeof(struct recording_area);
    for (int arena = 0; arena < 2; arena++) {
        settings->area.nodes[arena] =
            place(&cursor, settings->full_units + RECORDING_SPARE_UNITS, NODE_UNIT_BYTES);
        settings->area.bookings[arena] =
            place(&cursor, bookings, recording_booking_bytes(settings));
    }
    settings->area.cursors = place(&cursor, settings->data ? RECORDING_CURSOR_LIMIT : 0,
                                   sizeof(struct recording_cursor));
    settings->area.bytes = round_to_huge_page(cursor);
}

static void lay_out_session(struct recording_settings *settings)
{
#define X(table, entry, most) settings->room.table = (uint32_t)recording_room(settings, most);
    RECORDING_TABLES(X)
#undef X
    settings->room.objects = RECORDING_OBJECT_LIMIT;
    settings->room.sites *= settings->site_counters > 0;
    uint64_t cursor = sizeof(struct recording_session) - RECORDING_OWN_BYTES, reach = 0;
#define X(table, entry, most)                                                                      \
    settings->session.table = place(&cursor, settings->room.table, sizeof(entry));                 \
    reach = MAX(reach, settings->session.table + (most) * sizeof(entry));
    RECORDING_TABLES(X)
#undef X
    settings->session.memory = place(&cursor, recording_memory_bytes(settings), 1);
    settings->session.bytes = round_to_huge_page(cursor);
    settings->session.reach = round_to_huge_page(MAX(cursor, reach));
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

    unsigned heap_events = settings->heap ? EVENT_Reallocs - EVENT_Allocs + 1 : 0;
    settings->site_counters = settings->event_count > 1 + heap_events ? 2 : 0;
    if (collects(settings, EVENT_ILdmr))
        settings->site_counters = 3;
    if (settings->cycles)
        settings->site_counters = SITE_CYCLE_COUNTERS;
    if (collects(settings, EVENT_AcCost1))
        settings->site_counters = SITE_MOST_COUNTERS;
    lay_out_area(settings);
    lay_out_session(settings);
}
