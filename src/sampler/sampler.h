/* Sampled profiles: where a running program spends its time, with whole stacks.
 *
 *     perf_source or tracer --> unwind --> sample_tree --> sampled_profile
 *                                 |
 *                           address_spaces --> modules --> symbols
 *
 * Stacks are unwound as they arrive, so only a tree of addresses is kept. */
#ifndef FINEGRIND_SAMPLER_SAMPLER_H
#define FINEGRIND_SAMPLER_SAMPLER_H

#include "base/error.h"
#include "profile/profile.h"
#include "symbols/object.h"

enum sample_method {
    METHOD_AUTO,
    METHOD_PERF,
    METHOD_PTRACE
};

enum {
    SAMPLE_DEFAULT_FREQUENCY = 999, /* out of step with whatever a program does every millisecond */
    SAMPLE_HIGHEST_FREQUENCY = 50000,
    SAMPLE_LARGEST_STACK_COPY = 65528 - 4096 /* a perf record holds less than 64 KiB */
};

struct sample_options {
    char **command; /* to launch, or NULL to attach to `pid` */
    uint64_t pid;
    const char *output; /* a pattern for output_name.h */
    const char *event;  /* NULL for the clock */
    int method;         /* enum sample_method */
    uint64_t frequency;
    uint64_t period;      /* events between samples, in place of a frequency; or 0 */
    uint64_t stack_bytes; /* how much of each stack perf copies; 0 to suit the buffers */
    uint64_t repeat;
    double delay, duration; /* in seconds; a duration of 0 lasts to the end */
    bool paused, wall, kernel, children, separate_threads;
    struct object_search *search;

    /* How the run speaks to the user. */
    void (*note)(const char *format, ...) __attribute__((format(printf, 1, 2)));
    /* After the last profile is written; `overview` is a line on what was sampled. May be NULL. */
    void (*summarize)(const struct profile *profile, const char *path, const char *overview);
};

struct sample_outcome {
    int failure;     /* 0, or the status to exit with: the error says why */
    int wait_status; /* of the launched program */
};

/* Samples until the program ends, the duration is over or the user interrupts, and writes the
 * profile; a launched program is then waited for. It takes over signals and child processes, and
 * ptrace lets go only when this process ends, so exit soon after. */
struct sample_outcome sampler_run(struct sample_options *options, struct error *error);

#endif
