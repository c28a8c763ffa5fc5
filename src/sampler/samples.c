#include "sampler/samples.h"

#include "base/clock.h"

#include <unistd.h>

/* The value in `thread_index` of a thread that is no longer watched. */
#define GONE (MAP_ABSENT - 1)

void samples_init(struct samples *samples, const struct sample_options *options)
{
    *samples = (struct samples){.options = options, .period = SECOND / options->frequency};
    modules_init(&samples->modules, options->search);
    samples->spaces.modules = &samples->modules;
    samples->unwinder.spaces = &samples->spaces;
}

void samples_free(struct samples *samples)
{
    while (samples->threads.count > 0)
        samples_unwatch(samples, samples->threads.items[0].task.thread);
    VECTOR_FREE(&samples->threads);
    VECTOR_FREE(&samples->frames);
    map_free(&samples->thread_index);
    sample_tree_free(&samples->tree);
    frame_rules_free(&samples->unwinder.rules);
    address_spaces_free(&samples->spaces);
    modules_free(&samples->modules);
}

void samples_zero(struct samples *samples)
{
    sample_tree_free(&samples->tree);
    samples->tally = (struct sample_tally){0};
    for (size_t i = 0; i < samples->threads.count; i++) {
        struct watched_thread *thread = &samples->threads.items[i];
        thread->last_running = thread->waiting_at = NO_NODE;
        thread->owed_samples = 0;
    }
}

uint32_t samples_unwind(struct samples *samples, struct task task, struct registers registers,
                        struct stack_memory *memory)
{
    frame_list *frames = &samples->frames;
    /* A thread that is starting or ending has no user half. */
    bool kernel_only = frames->count > 0 && !registers.known;
    if (!kernel_only && !unwind(&samples->unwinder, task, registers, memory, frames))
        VECTOR_PUSH(frames, (struct code_location){MARK_CUT, MODULE_MARK});
    if (samples->options->separate_threads)
        VECTOR_PUSH(frames,
                    (struct code_location){(uint64_t)task.process << 32 | (uint32_t)task.thread,
                                           MODULE_THREAD});
    uint32_t node = sample_tree_add(&samples->tree, frames);
    frames->count = 0;
    return node;
}

uint32_t samples_unwind_live(struct samples *samples, struct task task, struct registers registers)
{
    struct stack_memory memory = {.live_thread = task.thread, .window = samples->window};
    return samples_unwind(samples, task, registers, &memory);
}

void samples_count(struct samples *samples, uint32_t node, struct sample_counts counts)
{
    samples->tree.nodes.items[node].own.samples += counts.samples;
    samples->tree.nodes.items[node].own.extra += counts.extra;
    samples->tally.samples += counts.samples;
}

void samples_flush_thread(struct samples *samples, struct watched_thread *thread)
{
    /* A thread that is never caught running spends its short bursts around its waits. */
    uint32_t node = thread->last_running != NO_NODE ? thread->last_running : thread->waiting_at;
    if (node == NO_NODE)
        return;
    samples_count(samples, node, (struct sample_counts){thread->owed_samples, 0});
    thread->owed_samples = 0;
}

void samples_count_running(struct samples *samples, struct task task, uint32_t node,
                           struct sample_counts counts)
{
    if (!samples->options->wall) {
        samples_count(samples, node, counts);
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
