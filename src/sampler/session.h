/* One run of the sampler. sampler.c drives it, sources.c starts and stops the samples, and dump.c
 * writes them. */
#ifndef FINEGRIND_SAMPLER_SESSION_H
#define FINEGRIND_SAMPLER_SESSION_H

#include "sampler/perf_source.h"
#include "sampler/samples.h"
#include "stacks/events.h"

struct session {
    struct sample_options *options;
    struct sample_event event;
    struct samples samples;

    char *command;
    uint64_t runs;
    struct perf_source *perf; /* NULL under ptrace, and between runs */
    bool traced, sees_kernel;
    uint64_t last_tick, next_look;
    int64_t event_count; /* since the last dump, sampled or not */

    char *output_path;
    unsigned dump_count;
};

/* Attaches to the targets by the best method that is allowed; samples do not flow yet. */
bool sources_open(struct session *session, struct error *error);

/* Below, `now` is the moment as of which the call counts. A sampler that was kept waiting past the
 * start or the end of its window passes that, so that wall-clock time is neither lost nor added. */
void sources_close(struct session *session, uint64_t now);
void sources_set_sampling(struct session *session, bool sampling, uint64_t now);

/* Takes the samples that are due, and returns the time at which it should next be called. */
uint64_t sources_poll(struct session *session, uint64_t now);

/* Brings the samples up to date. */
void sources_flush(struct session *session, uint64_t now);

/* Writes the samples and discards them; after a failure they are kept. The last dump goes to the
 * output path itself and is summarized. Returns the path, released with free(), or NULL. */
char *dump_write(struct session *session, const char *trigger, bool last, struct error *error);
void dump_discard(struct session *session);

/* What is being sampled and how, such as "CPU time at 999 Hz, by perf events". Free it. */
char *dump_describe_method(const struct session *session);

#endif
