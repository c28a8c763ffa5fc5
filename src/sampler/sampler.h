/* Sampled profiles: where running programs spend their time, with whole stacks.
 *
 *     targets --> perf_source or tracer --> samples --> stacks/ --> dump */
#ifndef FINEGRIND_SAMPLER_SAMPLER_H
#define FINEGRIND_SAMPLER_SAMPLER_H

#include "base/error.h"
#include "process/procfs.h"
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
    char *
        *command; /* to launch, or NULL. Beside `all` or `cgroup` it only says how long to sample */
    id_list pids; /* to attach to */
    bool all;
    const char *cgroup;
    const char *output; /* a pattern for output_name.h */
    const char *event;  /* NULL for the clock */
    int method;         /* enum sample_method */
    uint64_t frequency;
    uint64_t period;      /* events between samples, in place of a frequency; or 0 */
    uint64_t stack_bytes; /* how much of each stack perf copies; 0 to suit the buffers */
    uint64_t repeat;
    double delay, duration; /* in seconds; a duration of 0 lasts to the end */
    double dump_every;      /* in seconds, or 0 */
    bool paused, wall, kernel, children, separate_threads;
    struct object_search *search;

    /* How the run speaks to the user. */
    void (*note)(const char *format, ...) __attribute__((format(printf, 1, 2)));
    /* After the last profile is written; `overview` is a line on what was sampled. May be NULL. */
    void (*summarize)(const struct profile *profile, const char *path, const char *overview);
};

/* Whether processors are sampled, whatever they run, and not given processes. */
static inline bool samples_processors(const struct sample_options *options)
{
    return options->all || options->cgroup;
}

struct sample_outcome {
    int failure;     /* 0, or the status to exit with: the error says why */
    int wait_status; /* of the launched program */
};

/* Samples until the programs end, the duration is over or the user interrupts, and writes the
 * profile; a launched program is then waited for. It takes over signals and child processes, and
 * ptrace lets go only when this process ends, so exit soon after. */
struct sample_outcome sampler_run(struct sample_options *options, struct error *error);

#endif
