#include "collector/memory/data_cursors.h"

#include <sys/param.h>

enum {
    LEAST_PATIENCE = 8,
    MOST_PATIENCE = 1024,
    HITS_THAT_PAY = 64
};

static void close_cursor(struct data_cursors *cursors, uint32_t index)
{
    struct cursor_notes *notes = &cursors->notes[index];
    if (!notes->bucket)
        return;
    *(notes->previous ? &cursors->notes[notes->previous].next : &cursors->buckets[notes->bucket]) =
        notes->next;
    cursors->notes[notes->next].previous = notes->previous;
    notes->bucket = 0;
    /* Once code is recycled, a period's place may be a cursor's. */
    cursors->all[index].span = cursors->all[index + notes->is_periodic].span = 0;
}

static uint16_t bucket_of(uint64_t owner)
{
    return 1 + (owner * 0x9e3779b97f4a7c15U >> 40) % DATA_BUCKETS;
}

static void join_bucket(struct data_cursors *cursors, uint32_t index, uint16_t bucket)
{
    struct cursor_notes *notes = &cursors->notes[index];
    notes->bucket = bucket;
    notes->previous = 0;
    notes->next = cursors->buckets[bucket];
    cursors->buckets[bucket] = cursors->notes[notes->next].previous = index;
}

static bool takes(const struct recording_cursor *cursor, uint64_t word, bool is_periodic)
{
    uint64_t distance = word - cursor->first;
    return distance < cursor->span &&
           (!is_periodic || distance * cursor[1].factor < cursor[1].limit);
}

static void aim(struct recording_cursor *cursor, uint64_t word, struct data_extent extent,
                struct cursor_reach reach, const struct offset_set *offsets)
{
    uint64_t base = extent.start - (uint64_t)(int64_t)reach.own;
    uint64_t bytes = extent.end - extent.start, period = offsets->period;
    uint64_t low = MAX(offsets->least, (uint64_t)((int64_t)reach.own - reach.least));
    uint64_t high = MIN(offsets->most, bytes - 1 - (uint64_t)((int64_t)reach.most - reach.own));
    uint64_t factor = period > 1 ? UINT64_MAX / period + 1 : 0;
    /* The factor is rounded, and its error must stay below it. */
    if (reach.is_periodic && bytes + period < factor) {
        low += (period - offset_set_past_run(offsets, low)) % period;
    } else if (factor) {
        uint64_t offset = word - base, past = offset_set_past_run(offsets, offset);
        low = MAX(low, offset - MIN(past, offset));
        high = MIN(high, offset - past + offsets->width);
        factor = 0;
    }
    if (reach.is_periodic) {
        cursor[1].factor = factor;
        cursor[1].limit = factor ? factor * (offsets->width + 1U) : 1;
    }
    cursor->first = base + low;
    cursor->span = low <= high ? high - low + 1 : 0;
}

uint16_t data_cursors_move(struct data_cursors *cursors, uint32_t index, uint32_t use,
                           uint64_t word, struct cursor_reach reach,
                           const struct offset_set *offsets)
{
    struct recording_cursor *cursor = &cursors->all[index];
    struct cursor_notes *notes = &cursors->notes[index];
    /* It has been moved since the word was listed. */
    if (takes(cursor, word, reach.is_periodic) && cursor->use == use)
        return notes->patience;
    if (!notes->patience) {
        cursor->next = cursors->all[0].next;
        cursors->all[0].next = index;
    }
    if (!notes->patience || cursor->count > HITS_THAT_PAY + 2U * notes->patience)
        notes->patience = LEAST_PATIENCE;
    else if (notes->patience < MOST_PATIENCE)
        notes->patience *= 2;
    close_cursor(cursors, index);
    recording_cursor_settle(cursor, shared_memory());
    cursor->use = use;
    struct data_extent extent = data_map_find(word + (uint64_t)(int64_t)reach.least);
    if (!extent.hosts_blocks && word + (uint64_t)(int64_t)reach.most < extent.end) {
        notes->is_periodic = reach.is_periodic;
        aim(cursor, word, extent, reach, offsets);
        join_bucket(cursors, index, bucket_of(extent.owner));
    }
    return notes->patience;
}

static void close_bucket(struct data_cursors *cursors, uint32_t bucket)
{
    while (cursors->buckets[bucket])
        close_cursor(cursors, cursors->buckets[bucket]);
}

void data_cursors_close_all(struct data_cursors *cursors)
{
    for (uint32_t bucket = 1; bucket <= DATA_BUCKETS; bucket++)
        close_bucket(cursors, bucket);
}

void data_cursors_follow_changes(struct data_cursors *cursors)
{
    uint32_t count = atomic_load_explicit(&data_map.change_count, memory_order_acquire);
    bool is_all = count - cursors->changes_seen > DATA_CHANGES / 2;
    for (; !is_all && cursors->changes_seen != count; cursors->changes_seen++) {
        uint64_t owner = data_map.changes[cursors->changes_seen % DATA_CHANGES];
        is_all = !owner;
        close_bucket(cursors, bucket_of(owner));
    }
    cursors->changes_seen = count;
    if (is_all)
        data_cursors_close_all(cursors);
}
