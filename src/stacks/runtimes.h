/* Interpreters and JIT compilers. Most name their scripts' functions to a profiler only when asked,
 * and each has its own way to be asked. */
#ifndef FINEGRIND_STACKS_RUNTIMES_H
#define FINEGRIND_STACKS_RUNTIMES_H

#include "profile/profile.h"

enum {
    RUNTIME_NONE = 12 /* as many as are known */
};

/* Starts zeroed. */
struct runtime_tally {
    struct runtime_counts {
        int64_t samples, unnamed_samples;
        bool has_names;
    } of[RUNTIME_NONE + 1];
};

/* For a frame that runs in no runtime so far. Returns the one that its object is, and counts the
 * samples below the frame for it. */
uint32_t runtimes_enter(struct runtime_tally *tally, const char *object_path, int64_t samples);

/* For a frame of generated code, with its own samples. */
void runtimes_count_generated(struct runtime_tally *tally, uint32_t runtime, bool is_named,
                              int64_t samples);

/* Warns of the runtimes that hold a notable share of all samples, and gave no names. */
void runtimes_advise(const struct runtime_tally *tally, struct profile *profile, int64_t samples);

#endif
