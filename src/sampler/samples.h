/* What the sources of samples share: they hand it registers and stacks, and it keeps the tree. */
#ifndef FINEGRIND_SAMPLER_SAMPLES_H
#define FINEGRIND_SAMPLER_SAMPLES_H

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

struct samples {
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

void samples_init(struct samples *samples, const struct sample_options *options);
void samples_free(struct samples *samples);

static inline bool samples_is_active(const struct samples *samples)
{
    return samples->sampling && !samples->awaits_exec;
}

/* Discards the samples. */
void samples_zero(struct samples *samples);

/* Each returns the stack's node. With no register known, only the kernel frames are used. */
uint32_t samples_unwind(struct samples *samples, struct task task, struct registers registers,
                        struct stack_memory *memory);
uint32_t samples_unwind_live(struct samples *samples, struct task task, struct registers registers);

void samples_count(struct samples *samples, uint32_t node, struct sample_counts counts);

/* Counts a stack on which a thread was running. Under --wall the ticker decides its weight. */
void samples_count_running(struct samples *samples, struct task task, uint32_t node,
                           struct sample_counts counts);

/* Pointers last until the next thread is watched. */
struct watched_thread *samples_watch(struct samples *samples, struct task task);
struct watched_thread *samples_find_thread(struct samples *samples, pid_t thread);
void samples_unwatch(struct samples *samples, pid_t thread);

/* Books the ticks that a thread is owed to the last stack on which it ran. */
void samples_flush_thread(struct samples *samples, struct watched_thread *thread);

#endif
