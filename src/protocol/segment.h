/* System V segments, for either side of a session. Freestanding. A failure is NULL, with a
 * positive errno in `failure`. A mapping begins on a huge page, and munmap lets go of it. */
#ifndef FINEGRIND_PROTOCOL_SEGMENT_H
#define FINEGRIND_PROTOCOL_SEGMENT_H

#include "protocol/layout.h"

struct segment {
    int id, failure;
};

/* The segment vanishes with its last user. A signal that ends the process meanwhile leaks it. */
void *segment_create(struct segment *segment, size_t bytes);

/* Fails if it has fewer bytes. */
void *segment_attach(struct segment *segment, size_t bytes);

/* The same for sessions, which get their pointers. A new one has its settings and empty tables.
 * With NULL for the settings, the session's own are taken. */
struct recording_session *segment_create_session(struct segment *segment,
                                                 const struct recording_settings *settings);
struct recording_session *segment_attach_session(struct segment *segment,
                                                 const struct recording_settings *settings);
void segment_detach_session(struct recording_session *session);

/* A session that outlasts its users, and so an exec, until segment_remove. */
struct recording_session *segment_create_lasting_session(struct segment *segment,
                                                         const struct recording_settings *settings);
void segment_remove(int id);

#endif
