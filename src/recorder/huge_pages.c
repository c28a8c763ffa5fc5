#include "recorder/huge_pages.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
    /* MADV_COLLAPSE, which glibc 2.36 lacks. Linux takes it from 6.1, unless shmem_enabled is
     * "deny". */
    ADVICE_COLLAPSE = 25
};

/* `done` counts bytes from the table's start. A small table is left alone. */
static void supply(void *table, size_t used, size_t room, size_t *done)
{
    if (used < SMALL_PAGES_BYTES)
        return;
    /* What lies behind is in use already, and would have to be copied. */
    size_t from = MAX(*done, used - MIN(used, (size_t)HUGE_PAGE_BYTES / 2));
    char *page = (char *)roundup((uintptr_t)table + from, HUGE_PAGE_BYTES);
    char *end = (char *)table + MIN(used + MIN(used, (size_t)HUGE_PAGE_BYTES * 2), room);
    for (; page < end; page += HUGE_PAGE_BYTES) {
        /* The kernel leaves a hole alone. */
        (void)*(volatile char *)page;
        madvise(page, HUGE_PAGE_BYTES, ADVICE_COLLAPSE);
        *done = (size_t)(page + HUGE_PAGE_BYTES - (char *)table);
    }
}

void huge_pages_supply(struct session *session)
{
    struct recording_session *shared = session->shared;
    if (!shared->growing_area)
        return;
    struct area *area = session_area(session, atomic_exchange(&shared->growing_area, 0) - 1);
    if (!area)
        return;
    const struct recording_settings *settings = &session->settings;
    unsigned arena = area->head->arena % 2;
    supply(area_at(area, settings->area.nodes[arena]),
           (size_t)area->head->arenas[arena].node_units * NODE_UNIT_BYTES,
           (size_t)settings->full_units * NODE_UNIT_BYTES, &area->huge_bytes[arena]);
    struct recording_counts count = session_counts(session);
#define SUPPLY(table)                                                                              \
    supply(shared->table, count.table * sizeof *shared->table, sizeof shared->table,               \
           &session->huge_bytes.table)
    SUPPLY(arcs);
    SUPPLY(blocks);
    SUPPLY(exits);
#undef SUPPLY
}
