/* An analysis in the formats of other viewers. The stream remembers a failed write. */
#ifndef FINEGRIND_EXPORT_EXPORT_H
#define FINEGRIND_EXPORT_EXPORT_H

#include "analysis/tree/call_tree.h"

#include <stdio.h>

struct export_job {
    const struct analysis *analysis;
    const struct call_tree *tree; /* not needed for a graph */
    bool guesses_inlines;         /* enough of the tree to mention */
    const uint32_t *events;       /* at least one; the first leads */
    size_t event_count;
    const char *title;
    double least_percent;  /* a graph leaves out cheaper functions ... */
    size_t most_functions; /* ... and all after this many, unless it is 0 */
};

/* A line for each stack with self cost in the first event: `main;parse;next_[i] 120`. */
void export_folded(const struct export_job *job, FILE *out);

/* A gzipped profile.proto with a sample type for each event. It has line numbers if the
 * profile went through line_frames_add. */
void export_pprof(const struct export_job *job, FILE *out);

/* One evented profile for each event. No self cost may be negative. */
void export_speedscope(const struct export_job *job, FILE *out);

/* The call graph of the first event, for Graphviz. */
void export_dot(const struct export_job *job, FILE *out);

static inline const char *export_event_name(const struct export_job *job, size_t index)
{
    const struct profile *profile = job->analysis->profile;
    return profile_name(profile, profile->events.items[job->events[index]].name);
}

/* "nanoseconds", "microseconds", "bytes", or NULL for a plain count. */
const char *export_event_unit(const struct export_job *job, size_t index);

/* Returns a copy, to be freed, that is printable UTF-8 on one line. */
char *export_printable(const char *text);

#endif
