/* What the sources of samples share: they hand it registers and stacks, and it keeps the tree. */
#ifndef FINEGRIND_SAMPLER_COLLECTOR_H
#define FINEGRIND_SAMPLER_COLLECTOR_H

#include "sampler/sample_tree.h"
#include "sampler/sampler.h"

/* A thread whose time is being watched; see ticker.h. */
struct watched_thread {
    struct task task;
    int statistics; /* its schedstat file, or -1 */
    uint64_t
        activity; /* a hash of that file; while it stays the same, so does the thread's stack */
    uint64_t runtime_at_start, counted_runtime;
    int64_t owed_samples;              /* wall-clock ticks that wait for its next stack */
    uint32_t last_running, waiting_at; /* nodes, or NO_NODE */
    long stops, known_sleeps, last_wait;
    bool asleep, just_woke, interrupted;
};

/* Since the last dump. */
struct sample_tally {
    int64_t samples, lost, throttled;
};

struct collector {
    const struct sample_options *options;
    uint64_t period; /* in nanoseconds */
    bool sampling;
    bool awaits_exec; /* the launched process is still a copy of this one, and does not count */
    struct modules modules;
    struct address_spaces spaces;
    struct unwinder unwinder;
    struct sample_tree tree;
    struct sample_tally tally;
    frame_list frames; /* of the sample at hand; a source puts any kernel frames here first */

    VECTOR(struct watched_thread) threads;
    struct map thread_index;
    uint8_t window[STACK_WINDOW_BYTES];
};

void collector_init(struct collector *collector, const struct sample_options *options);
void collector_free(struct collector *collector);

static inline bool collector_is_active(const struct collector *collector)
{
    return collector->sampling && !collector->awaits_exec;
}

/* Discards the samples. */
void collector_zero(struct collector *collector);

/* Each returns the stack's node. With no register known, only the kernel frames are used. */
uint32_t collector_unwind(struct collector *collector, struct task task, struct registers registers,
                          struct stack_memory *memory);
uint32_t collector_unwind_live(struct collector *collector, struct task task,
                               struct registers registers);

void collector_count(struct collector *collector, uint32_t node, struct sample_counts counts);

/* Counts a stack on which a thread was running. Under --wall the ticker decides its weight. */
void collector_count_running(struct collector *collector, struct task task, uint32_t node,
                             struct sample_counts counts);

/* Pointers last until the next thread is watched. */
struct watched_thread *collector_watch(struct collector *collector, struct task task);
struct watched_thread *collector_find_thread(struct collector *collector, pid_t thread);
void collector_unwatch(struct collector *collector, pid_t thread);

/* Books the ticks that a thread is owed to the last stack on which it ran. */
void collector_settle(struct collector *collector, struct watched_thread *thread);

#endif
