/* What the sources of samples share: the stacks so far, and the threads whose time is watched. */
#ifndef FINEGRIND_SAMPLER_SAMPLES_H
#define FINEGRIND_SAMPLER_SAMPLES_H

#include "sampler/targets.h"
#include "stacks/stacks.h"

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

struct samples {
    const struct sample_options *options;
    uint64_t period; /* in nanoseconds */
    bool sampling;
    bool awaits_exec; /* the launched process is still a copy of this one, and does not count */
    struct targets targets;
    struct stacks stacks;

    VECTOR(struct watched_thread) threads;
    struct map thread_index;
    uint8_t window[STACK_WINDOW_BYTES];
};

/* Fails if a target is missing. Free the samples either way. */
bool samples_init(struct samples *samples, const struct sample_options *options,
                  struct error *error);
void samples_free(struct samples *samples);

static inline bool samples_is_active(const struct samples *samples)
{
    return samples->sampling && !samples->awaits_exec;
}

/* Discards the samples. */
void samples_zero(struct samples *samples);

/* Returns the stack's node, for a thread that is stopped or asleep. */
uint32_t samples_unwind_live(struct samples *samples, struct task task, struct registers registers);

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
