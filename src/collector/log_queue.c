#include "collector/log_queue.h"

#include "base/kernel.h"
#include "collector/rounds.h"
#include "collector/simulation.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <time.h>

enum {
    LINE_WORDS = 8,
    /* Each side sleeps until there is this much to do, since waking it takes microseconds. */
    WORDS_WORTH_WAKING = LOG_QUEUE_WORDS / 4,
    /* Far apart, since the last level's tables move to the other core each time. */
    WORDS_BEHIND = LOG_QUEUE_WORDS / 4 * 3,
    WORDS_CAUGHT_UP = LOG_QUEUE_WORDS / 8,
    PATIENCE_NANOSECONDS = 20000000,
};

enum reader {
    READER_NONE,
    READER_THREAD,
    READER_FOLLOWER
};

/* Fills a line, and its words follow with room for one more. Positions count words, and wrap. */
struct entry {
    _Alignas(64) enum {
        ENTRY_GAP,
        ENTRY_LOG,
        ENTRY_RECORD
    } kind;
    uint32_t count, next;
    _Alignas(64) uint64_t words[];
};

static struct entry *entry_at(const struct track *track, uint32_t position)
{
    return (struct entry *)&track->queue->words[position % LOG_QUEUE_WORDS];
}

static bool has_reached(uint32_t position, uint32_t goal)
{
    return (int32_t)(position - goal) >= 0;
}

static void wake_thread(const struct track *track)
{
    track->queue->awaited = 0;
    KERNEL(SYS_futex, &track->queue->awaited, FUTEX_WAKE_PRIVATE, 1);
}

/* Simulates until the queue is empty, unless another is doing so. */
static bool read_entries(struct track *track, enum reader reader)
{
    struct log_queue *queue = track->queue;
    struct recording_area *area = track->area;
    if (!atomic_compare_exchange_strong(&queue->reader, &(uint32_t){READER_NONE}, reader))
        return false;
    bool may_offer = reader == READER_FOLLOWER && !simulation_follows_hits();
    for (uint32_t position = area->simulated, end = position;
         position != end || position != (end = area->queued);) {
        struct entry *entry = entry_at(track, position);
        uint32_t behind = area->queued - position;
        track->bundles->is_offered =
            may_offer && behind > (track->bundles->is_offered ? WORDS_CAUGHT_UP : WORDS_BEHIND);
        if (entry->kind == ENTRY_LOG)
            simulation_follow(track, entry->words, entry->words + entry->count);
        else if (entry->kind == ENTRY_RECORD)
            simulation_run(track, entry->words);
        position = entry->next;
        if (position == area->queued)
            bundles_finish(track);
        atomic_store_explicit(&area->simulated, position, memory_order_release);
        uint32_t awaited = queue->awaited;
        if (awaited && has_reached(position, awaited - 1))
            wake_thread(track);
    }
    queue->reader = READER_NONE;
    if (queue->awaited)
        wake_thread(track);
    return true;
}

/* It has given up, or been killed, within an entry, which cannot be simulated again. */
static void replace_follower(struct track *track)
{
    struct recording_area *area = track->area;
    if (session->failed)
        session_repeat_failure();
    if (area->simulated != area->queued)
        area->simulated = entry_at(track, area->simulated)->next;
    simulation_recover(track);
    area->has_lost_records = true;
    track->queue->reader = READER_NONE;
}

static void reach(struct track *track, uint32_t goal)
{
    struct log_queue *queue = track->queue;
    while (!has_reached(track->area->simulated, goal) && !read_entries(track, READER_THREAD)) {
        bundles_take(track);
        queue->awaited = goal + 1;
        if (!queue->follower_lives && queue->reader == READER_FOLLOWER)
            replace_follower(track);
        else if (queue->reader != READER_NONE && !has_reached(track->area->simulated, goal))
            KERNEL(SYS_futex, &queue->awaited, FUTEX_WAIT_PRIVATE, goal + 1,
                   &(struct timespec){.tv_nsec = PATIENCE_NANOSECONDS});
        queue->awaited = 0;
    }
}

void log_queue_finish(struct track *track)
{
    if (track->queue)
        reach(track, track->area->queued);
}

void log_queue_close(struct track *track)
{
    log_queue_finish(track);
    if (track->queue)
        track->queue->is_open = false;
}

void log_queue_wake_follower(const struct track *track)
{
    track->queue->follower_sleeps = false;
    KERNEL(SYS_futex, &track->area->queued, FUTEX_WAKE, 1);
}

static void add_entry(struct track *track, int kind, const uint64_t *words, uint32_t count)
{
    struct recording_area *area = track->area;
    uint32_t position = area->queued;
    uint32_t size = (count / LINE_WORDS + 2) * LINE_WORDS;
    uint32_t left = LOG_QUEUE_WORDS - position % LOG_QUEUE_WORDS;
    uint32_t start = left < size ? position + left : position;
    uint32_t end = start + size;
    if (end - area->simulated > LOG_QUEUE_WORDS)
        reach(track, end - LOG_QUEUE_WORDS + WORDS_WORTH_WAKING);
    if (start != position)
        *entry_at(track, position) = (struct entry){ENTRY_GAP, 0, start};
    struct entry *entry = entry_at(track, start);
    memcpy(entry->words, words, count * sizeof *words);
    entry->words[count] = 0;
    *entry = (struct entry){kind, count, end};
    atomic_store_explicit(&area->queued, end, memory_order_release);
    if (end - area->simulated >= WORDS_WORTH_WAKING && track->queue->follower_sleeps)
        log_queue_wake_follower(track);
    bundles_take(track);
}

void log_queue_add(struct track *track, uint64_t *log, uint64_t *end)
{
    if (log_queue_is_open(track))
        add_entry(track, ENTRY_LOG, log, (uint32_t)(end - log));
    else
        simulation_follow(track, log, end);
}

void log_queue_add_record(struct track *track, const uint64_t *record)
{
    if (!log_queue_is_open(track)) {
        simulation_run(track, record);
        return;
    }
    /* The exit of a block that was cut short does not tell its record's length. */
    const struct recording_exit *exit = &session->exits[(uint32_t)record[0]];
    const struct recording_site *sites = &session->sites[session->blocks[exit->block].first_site];
    uint32_t last = exit->kind == EXIT_ROUNDS ? ROUNDS_END_WORD : 0;
    for (uint32_t i = 0; i < exit->sites; i++)
        last = sites[i].word > last ? sites[i].word : last;
    add_entry(track, ENTRY_RECORD, record, last + 1);
}

bool log_queue_serve(struct track *track, long nanoseconds)
{
    struct recording_area *area = track->area;
    uint32_t seen = area->queued;
    if (read_entries(track, READER_FOLLOWER))
        seen = area->simulated;
    track->queue->follower_sleeps = true;
    return KERNEL(SYS_futex, &area->queued, FUTEX_WAIT, seen,
                  &(struct timespec){.tv_nsec = nanoseconds}) != -ETIMEDOUT;
}
