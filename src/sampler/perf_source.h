/* Sampling through perf_event_open. Each processor has one event for a machine or a control group,
 * and else an inheriting one for each thread that exists at the start. All events of a processor
 * write to one ring buffer. */
#ifndef FINEGRIND_SAMPLER_PERF_SOURCE_H
#define FINEGRIND_SAMPLER_PERF_SOURCE_H

#include "sampler/samples.h"
#include "stacks/events.h"

struct perf_source;

/* The events start disabled. Returns NULL and sets errno on failure. */
struct perf_source *perf_source_open(struct samples *samples, const struct sample_event *event);
void perf_source_close(struct perf_source *source);

/* Polls readable when a buffer is filling up. */
int perf_source_descriptor(const struct perf_source *source);

/* The nanoseconds in which samples fill a quarter of a buffer, at the frequency that was asked. */
uint64_t perf_source_patience(const struct perf_source *source);

void perf_source_enable(struct perf_source *source, bool enabled);

/* Hands all that has happened so far to the samples, in the order in which it happened. */
void perf_source_drain(struct perf_source *source);

bool perf_source_sees_kernel(const struct perf_source *source);

/* The event's count since the last call, sampled or not: for the clock, nanoseconds. */
uint64_t perf_source_take_count(struct perf_source *source);

#endif
