#include "sampler/samples.h"

#include "base/clock.h"

#include <unistd.h>

/* The value in `thread_index` of a thread that is no longer watched. */
#define GONE (MAP_ABSENT - 1)

bool samples_init(struct samples *samples, const struct sample_options *options,
                  struct error *error)
{
    *samples = (struct samples){.options = options, .period = SECOND / options->frequency};
    stacks_init(&samples->stacks,
                (struct stacks_options){.processor = processor_of_host(),
                                        .search = options->search,
                                        .separate_threads = options->separate_threads});
    return targets_find(&samples->targets, options, error);
}

void samples_free(struct samples *samples)
{
    while (samples->threads.count > 0)
        samples_unwatch(samples, samples->threads.items[0].task.thread);
    VECTOR_FREE(&samples->threads);
    map_free(&samples->thread_index);
    stacks_free(&samples->stacks);
    targets_free(&samples->targets);
}

void samples_zero(struct samples *samples)
{
    stacks_zero(&samples->stacks);
    for (size_t i = 0; i < samples->threads.count; i++) {
        struct watched_thread *thread = &samples->threads.items[i];
        thread->last_running = thread->waiting_at = NO_NODE;
        thread->owed_samples = 0;
    }
}

uint32_t samples_unwind_live(struct samples *samples, struct task task, struct registers registers)
{
    struct thread_state state = {task, registers,
                                 .memory = {.live_thread = task.thread, .window = samples->window}};
    return stacks_add(&samples->stacks, &state, 0);
}

void samples_flush_thread(struct samples *samples, struct watched_thread *thread)
{
    /* A thread that is never caught running spends its short bursts around its waits. */
    uint32_t node = thread->last_running != NO_NODE ? thread->last_running : thread->waiting_at;
    if (node == NO_NODE)
        return;
    stacks_count(&samples->stacks, node, (struct sample_counts){thread->owed_samples, 0});
    thread->owed_samples = 0;
}

void samples_count_running(struct samples *samples, struct task task, uint32_t node,
                           struct sample_counts counts)
{
    if (!samples->options->wall) {
        stacks_count(&samples->stacks, node, counts);
        return;
    }
    struct watched_thread *thread = samples_watch(samples, task);
    thread->last_running = node;
    samples_flush_thread(samples, thread);
}

struct watched_thread *samples_find_thread(struct samples *samples, pid_t thread)
{
    uint32_t index = map_get(&samples->thread_index, (uint64_t)thread, 0);
    return index < GONE ? &samples->threads.items[index] : NULL;
}

struct watched_thread *samples_watch(struct samples *samples, struct task task)
{
    uint32_t *index = map_slot(&samples->thread_index, (uint64_t)task.thread, 0);
    if (*index >= GONE) {
        *index = (uint32_t)samples->threads.count;
        VECTOR_PUSH(&samples->threads,
                    (struct watched_thread){.task = task,
                                            .statistics = procfs_open(task, "schedstat"),
                                            .asleep = true,
                                            .last_wait = -1,
                                            .last_running = NO_NODE,
                                            .waiting_at = NO_NODE});
    }
    return &samples->threads.items[*index];
}

void samples_unwatch(struct samples *samples, pid_t thread)
{
    struct watched_thread *watched = samples_find_thread(samples, thread);
    if (!watched)
        return;
    samples_flush_thread(samples, watched);
    if (watched->statistics >= 0)
        close(watched->statistics);
    *watched = samples->threads.items[--samples->threads.count];
    *map_slot(&samples->thread_index, (uint64_t)watched->task.thread, 0) =
        (uint32_t)(watched - samples->threads.items);
    *map_slot(&samples->thread_index, (uint64_t)thread, 0) = GONE;
}
