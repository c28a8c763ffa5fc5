/* From raw samples to a profile, for the sampler and for perf's files alike.
 *
 *     perf_records or a tracer --> unwind --> sample_tree --> sampled_profile
 *                                    |
 *                              address_spaces --> modules --> symbols
 *
 * Stacks are unwound as they arrive, so only a tree of addresses is kept. */
#ifndef FINEGRIND_STACKS_STACKS_H
#define FINEGRIND_STACKS_STACKS_H

#include "stacks/sample_tree.h"

/* Whose samples lie below a root of the tree. Processes that start during the run are told apart
 * only by their programs, so that their number costs no memory. */
struct stack_owner {
    struct program_name program;
    pid_t process, thread; /* 0 unless all are of one */
    uint32_t event;
};

/* Since the samples were last discarded. */
struct sample_tally {
    int64_t samples, lost, throttled, ended_threads;
};

struct stacks_options {
    const struct processor *processor;
    struct object_search *search;
    bool recorded; /* see struct modules */
    bool separate_threads;
};

struct stacks {
    struct modules modules;
    struct address_spaces spaces;
    struct unwinder unwinder;
    struct sample_tree tree;
    VECTOR(struct stack_owner) owners;
    struct map owner_index;
    struct sample_tally tally;
    bool separate_threads;
    frame_list frames; /* of the sample at hand; a source puts any kernel frames here first */
};

/* The stacks must not move afterwards. */
void stacks_init(struct stacks *stacks, struct stacks_options options);
void stacks_free(struct stacks *stacks);

/* Discards the samples, and closes the files that no process has mapped any more. */
void stacks_zero(struct stacks *stacks);

/* Returns the stack's node. With no register known, only the kernel frames are used. */
uint32_t stacks_add(struct stacks *stacks, const struct thread_state *state, uint32_t event);

void stacks_count(struct stacks *stacks, uint32_t node, struct sample_counts counts);

#endif
