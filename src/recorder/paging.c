#include "recorder/paging.h"

#include "base/malloc_pages.h"
#include "base/memory.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    /* MADV_COLLAPSE, which glibc 2.36 lacks. Linux takes it from 6.1, unless shmem_enabled is
     * "deny". */
    ADVICE_COLLAPSE = 25,
    /* The collector fills a megabyte in a millisecond, and the advice is slow. */
    ARENA_STEP_BYTES = 16 << 20,
    USUAL_NODE_UNITS = 7,
    ARCS_OF_LARGE_TREE = 4000,
    COLLAPSES_TRIED = 4,
    /* Writing the profile takes about so much of malloc's memory. */
    HEAP_BYTES_FOR_EXIT = 200,
    HEAP_BYTES_FOR_UNIT = 24,
    /* A short run's names take more. */
    NAME_BYTES_FOR_EXIT = 700,
    MOST_NAME_BYTES = 3 << 20
};

struct span {
    char *start, *end;
};

/* The advice first waits for every processor, which takes long on a busy machine. So it covers many
 * pages at a time, and has a thread. That thread touches no memory, which may be gone by then. */
static void *collapse(void *data)
{
    struct span span = *(struct span *)data;
    free(data);
    /* The kernel leaves a hole alone. */
    for (char *page = span.start; page < span.end; page += HUGE_PAGE_BYTES)
        madvise(page, 1, MADV_POPULATE_WRITE);
    madvise(span.start, (size_t)(span.end - span.start), ADVICE_COLLAPSE);
    return NULL;
}

/* Keeps up to `step` bytes ready beyond what is used. `done` counts from the table's start. */
static void supply(char *table, size_t used, size_t room, size_t step, size_t *done)
{
    if (used + step / 2 < *done)
        return;
    /* The collector would have to wait for a page that it is filling. */
    struct span span = {table + MAX(*done, used), table + MIN(MAX(*done, used) + step, room)};
    span.start += -(uintptr_t)span.start % HUGE_PAGE_BYTES;
    span.end += -(uintptr_t)span.end % HUGE_PAGE_BYTES;
    if (span.start >= span.end)
        return;
    session_unmap_pages(table, (size_t)(span.start - table));
    *done = (size_t)(span.end - table);
    struct span *copy = memory_zeroed(1, sizeof *copy);
    *copy = span;
    pthread_t thread;
    if (pthread_create(&thread, NULL, collapse, copy) == 0)
        pthread_detach(thread);
    else
        free(copy);
}

static void supply_arena(struct session *session, struct area *area, unsigned arena, size_t used,
                         size_t room)
{
    supply(area_at(area, session->settings.area.nodes[arena]), used, room, ARENA_STEP_BYTES,
           &area->pages[arena].supplied_bytes);
}

static size_t room_of(const struct session *session, const struct area *area)
{
    const struct recording_arena *state = &area->head->arenas[area->head->arena % 2];
    size_t units = MAX((size_t)state->full_nodes * USUAL_NODE_UNITS,
                       state->node_units + 3UL * HUGE_PAGE_BYTES / 4 / NODE_UNIT_BYTES);
    return MIN(units, (size_t)session->settings.full_units) * NODE_UNIT_BYTES;
}

void paging_start(struct session *session, struct area *area)
{
    supply_arena(session, area, 0, SMALL_PAGES_BYTES, SMALL_PAGES_BYTES + HUGE_PAGE_BYTES);
}

void paging_note_restored(struct session *session)
{
    struct area *area = session_area(session, 0);
    session->restored = session_counts(session);
    for (unsigned arena = 0; area && session->restored.arcs > ARCS_OF_LARGE_TREE && arena < 2;
         arena++)
        supply_arena(session, area, arena, SMALL_PAGES_BYTES, room_of(session, area));
}

bool paging_prepare_names(const struct session *session)
{
    return malloc_pages_warm(
        MIN(session->places.count * NAME_BYTES_FOR_EXIT, (size_t)MOST_NAME_BYTES));
}

/* A table that has grown little is left alone. */
static void supply_table(void *table, size_t grown, size_t used, size_t room, size_t *done)
{
    if (grown >= SMALL_PAGES_BYTES / 4 * 3)
        supply(table, used, room, MIN(2 * grown, (size_t)2 * HUGE_PAGE_BYTES), done);
}

void paging_supply(struct session *session)
{
    struct recording_session *shared = session->shared;
    if (!shared->growing_area)
        return;
    struct area *area = session_area(session, atomic_exchange(&shared->growing_area, 0) - 1);
    if (!area)
        return;
    const struct recording_settings *settings = &session->settings;
    unsigned arena = area->head->arena % 2;
    const struct recording_arena *state = &area->head->arenas[arena];
    size_t used = (size_t)state->node_units * NODE_UNIT_BYTES;
    size_t room = room_of(session, area);
    if (used > HUGE_PAGE_BYTES / 2)
        supply_arena(session, area, arena, used, room);
    if (state->node_count > state->full_nodes / 2)
        supply_arena(session, area, !arena, SMALL_PAGES_BYTES, room);
    struct recording_counts count = session_counts(session);
#define SUPPLY(table)                                                                              \
    supply_table(shared->table,                                                                    \
                 (count.table - MIN(count.table, session->restored.table)) *                       \
                     sizeof *shared->table,                                                        \
                 count.table * sizeof *shared->table,                                              \
                 settings->room.table * sizeof *shared->table, &session->huge_bytes.table)
    SUPPLY(arcs);
    SUPPLY(blocks);
    SUPPLY(exits);
#undef SUPPLY
    malloc_pages_warm((size_t)count.exits * HEAP_BYTES_FOR_EXIT +
                      (size_t)state->node_units * HEAP_BYTES_FOR_UNIT);
}

void paging_give_back(const struct session *session, const struct area *area)
{
    for (unsigned arena = 0; arena < 2; arena++)
        if (area->pages[arena].supplied_bytes > 2 * HUGE_PAGE_BYTES)
            madvise(area_at(area, session->settings.area.nodes[arena]),
                    area->pages[arena].supplied_bytes, MADV_REMOVE);
}

struct page_window paging_open_window(char *nodes, size_t bytes, struct arena_pages *pages,
                                      bool is_left)
{
    char *first = nodes + -(uintptr_t)nodes % HUGE_PAGE_BYTES, *end = nodes + bytes;
    if (first >= end || pages->refusals > COLLAPSES_TRIED)
        return (struct page_window){.next = end};
    /* The kernel refuses a page that the collector has just reached. Now it has left them all. */
    if (is_left && pages->huge_bytes && bytes > pages->huge_bytes + HUGE_PAGE_BYTES)
        pages->refusals =
            madvise(first, (size_t)(end - first), ADVICE_COLLAPSE) ? pages->refusals + 1 : 0;
    if (is_left && !pages->refusals && bytes > pages->huge_bytes + HUGE_PAGE_BYTES)
        pages->huge_bytes = bytes;
    return (struct page_window){first, first, end};
}

void paging_move_window(struct page_window *window)
{
    if (window->next > window->start)
        session_unmap_pages(window->next - HUGE_PAGE_BYTES, HUGE_PAGE_BYTES);
    madvise(window->next, MIN((size_t)(window->end - window->next), (size_t)HUGE_PAGE_BYTES),
            MADV_POPULATE_READ);
    window->next += HUGE_PAGE_BYTES;
}
