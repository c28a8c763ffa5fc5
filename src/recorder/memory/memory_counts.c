#include "recorder/memory/memory_counts.h"

#include "recorder/memory/data_rows.h"
#include "recorder/memory/heap_rows.h"

#include <sys/param.h>

static struct memory_share *share_of(memory_shares *shares, struct map *index, uint32_t thread)
{
    uint32_t *slot = map_slot(index, thread, 0);
    if (*slot == MAP_ABSENT) {
        *slot = (uint32_t)shares->count;
        VECTOR_PUSH(shares, (struct memory_share){.thread = thread});
    }
    return &shares->items[*slot];
}

static uint32_t thread_of_share(const struct session *session, const struct area *area)
{
    return session->settings.separate_threads ? area->head->thread : 0;
}

/* The list is not trusted to end. */
static void settle_cursors(const struct session *session, struct recording_area *area)
{
    struct recording_cursor *cursors = recording_cursors_of(&session->settings, area);
    for (uint32_t index = 0, left = RECORDING_CURSOR_LIMIT;
         (index = cursors[index].next % RECORDING_CURSOR_LIMIT) && left; left--)
        recording_cursor_settle(&cursors[index], recording_memory_of(session->shared));
}

memory_shares memory_counts_find(const struct session *session, uint32_t pid, uint32_t thread,
                                 bool is_end)
{
    memory_shares shares = {0};
    const struct recording_memory *memory = recording_memory_of(session->shared);
    struct map index = {0};
    uint64_t row[EVENT_LIMIT + 1];
    uint32_t origin_count = pid == session->shared->pid ? heap_rows_origin_count(session) : 0;
    for (uint32_t i = 1; i <= origin_count; i++) {
        if (!heap_rows_read(session, i, is_end, row) ||
            (thread && memory->origins[i].thread != thread))
            continue;
        struct memory_share *share = share_of(&shares, &index, memory->origins[i].thread);
        VECTOR_PUSH(&share->origins, i);
    }
    for (uint32_t i = 0; session->settings.data && i < session_counts(session).areas; i++) {
        const struct area *area = session_area(session, i);
        if (!area || area->head->pid != pid)
            continue;
        settle_cursors(session, area->head);
        /* It may have accesses and no use, if it was killed. */
        uint32_t own = thread_of_share(session, area);
        if (shared_flag(&area->head->live) && (!thread || own == thread))
            share_of(&shares, &index, own);
    }
    uint32_t use_count = session->settings.data ? memory->use_count : 0;
    for (uint32_t i = 0; i < MIN(use_count, RECORDING_USE_LIMIT); i++) {
        const struct recording_use *use = &memory->uses[i];
        const struct area *child = use->thread < USE_OF_VFORK_CHILD
                                       ? NULL
                                       : session_area(session, use->thread - USE_OF_VFORK_CHILD);
        uint32_t own = child ? thread_of_share(session, child) : use->thread;
        if (!(use->count | use->misses[0]) || (thread && own != thread) ||
            pid != (child ? child->head->pid : session->shared->pid))
            continue;
        struct memory_share *share = share_of(&shares, &index, own);
        VECTOR_PUSH(&share->uses, i);
    }
    map_free(&index);
    return shares;
}

void memory_counts_add(const struct memory_share *share, struct conversion *conversion,
                       struct counts *counts, struct tree_stacks *stacks, bool is_end)
{
    if (share->origins.count)
        heap_rows_add(conversion, counts, stacks, share->origins.items, share->origins.count,
                      is_end);
    if (conversion->session->settings.data)
        data_rows_add(conversion, counts, share->uses.items, share->uses.count);
}

void memory_counts_finish(const struct session *session, memory_shares *shares)
{
    struct recording_memory *memory = recording_memory_of(session->shared);
    for (size_t i = 0; i < shares->count; i++) {
        struct memory_share *share = &shares->items[i];
        for (size_t k = 0; k < share->origins.count; k++) {
            struct heap_counters *counters = &memory->origins[share->origins.items[k]].counters;
            counters->blocks = counters->bytes = counters->short_lived = counters->resized = 0;
        }
        for (size_t k = 0; k < share->uses.count; k++) {
            struct recording_use *use = &memory->uses[share->uses.items[k]];
            use->count = use->misses[0] = use->misses[1] = 0;
        }
        VECTOR_FREE(&share->origins);
        VECTOR_FREE(&share->uses);
    }
    VECTOR_FREE(shares);
}
