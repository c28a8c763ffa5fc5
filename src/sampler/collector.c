#include "sampler/collector.h"

#include "base/clock.h"

#include <unistd.h>

/* The value in `thread_index` of a thread that is no longer watched. */
#define GONE (MAP_ABSENT - 1)

void collector_init(struct collector *collector, const struct sample_options *options)
{
    *collector = (struct collector){.options = options, .period = SECOND / options->frequency};
    modules_init(&collector->modules, options->search);
    collector->spaces.modules = &collector->modules;
    collector->unwinder.spaces = &collector->spaces;
}

void collector_free(struct collector *collector)
{
    while (collector->threads.count > 0)
        collector_unwatch(collector, collector->threads.items[0].task.thread);
    VECTOR_FREE(&collector->threads);
    VECTOR_FREE(&collector->frames);
    map_free(&collector->thread_index);
    sample_tree_free(&collector->tree);
    frame_rules_free(&collector->unwinder.rules);
    address_spaces_free(&collector->spaces);
    modules_free(&collector->modules);
}

void collector_zero(struct collector *collector)
{
    sample_tree_free(&collector->tree);
    collector->tally = (struct sample_tally){0};
    for (size_t i = 0; i < collector->threads.count; i++) {
        struct watched_thread *thread = &collector->threads.items[i];
        thread->last_running = thread->waiting_at = NO_NODE;
        thread->owed_samples = 0;
    }
}

uint32_t collector_unwind(struct collector *collector, struct task task, struct registers registers,
                          struct stack_memory *memory)
{
    frame_list *frames = &collector->frames;
    /* A thread that is starting or ending has no user half. */
    bool kernel_only = frames->count > 0 && !registers.known;
    if (!kernel_only && !unwind(&collector->unwinder, task, registers, memory, frames))
        VECTOR_PUSH(frames, (struct code_location){MARK_CUT, MODULE_MARK});
    if (collector->options->separate_threads)
        VECTOR_PUSH(frames,
                    (struct code_location){(uint64_t)task.process << 32 | (uint32_t)task.thread,
                                           MODULE_THREAD});
    uint32_t node = sample_tree_add(&collector->tree, frames);
    frames->count = 0;
    return node;
}

uint32_t collector_unwind_live(struct collector *collector, struct task task,
                               struct registers registers)
{
    struct stack_memory memory = {.live_thread = task.thread, .window = collector->window};
    return collector_unwind(collector, task, registers, &memory);
}

void collector_count(struct collector *collector, uint32_t node, struct sample_counts counts)
{
    collector->tree.nodes.items[node].own.samples += counts.samples;
    collector->tree.nodes.items[node].own.extra += counts.extra;
    collector->tally.samples += counts.samples;
}

void collector_settle(struct collector *collector, struct watched_thread *thread)
{
    /* A thread that is never caught running spends its short bursts around its waits. */
    uint32_t node = thread->last_running != NO_NODE ? thread->last_running : thread->waiting_at;
    if (node == NO_NODE)
        return;
    collector_count(collector, node, (struct sample_counts){thread->owed_samples, 0});
    thread->owed_samples = 0;
}

void collector_count_running(struct collector *collector, struct task task, uint32_t node,
                             struct sample_counts counts)
{
    if (!collector->options->wall) {
        collector_count(collector, node, counts);
        return;
    }
    struct watched_thread *thread = collector_watch(collector, task);
    thread->last_running = node;
    collector_settle(collector, thread);
}

struct watched_thread *collector_find_thread(struct collector *collector, pid_t thread)
{
    uint32_t index = map_get(&collector->thread_index, (uint64_t)thread, 0);
    return index < GONE ? &collector->threads.items[index] : NULL;
}

struct watched_thread *collector_watch(struct collector *collector, struct task task)
{
    uint32_t *index = map_slot(&collector->thread_index, (uint64_t)task.thread, 0);
    if (*index >= GONE) {
        *index = (uint32_t)collector->threads.count;
        VECTOR_PUSH(&collector->threads,
                    (struct watched_thread){.task = task,
                                            .statistics = procfs_open(task, "schedstat"),
                                            .asleep = true,
                                            .last_wait = -1,
                                            .last_running = NO_NODE,
                                            .waiting_at = NO_NODE});
    }
    return &collector->threads.items[*index];
}

void collector_unwatch(struct collector *collector, pid_t thread)
{
    struct watched_thread *watched = collector_find_thread(collector, thread);
    if (!watched)
        return;
    collector_settle(collector, watched);
    if (watched->statistics >= 0)
        close(watched->statistics);
    *watched = collector->threads.items[--collector->threads.count];
    *map_slot(&collector->thread_index, (uint64_t)watched->task.thread, 0) =
        (uint32_t)(watched - collector->threads.items);
    *map_slot(&collector->thread_index, (uint64_t)thread, 0) = GONE;
}
