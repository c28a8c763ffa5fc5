/* The recorder's view of the memory in layout.h. Nothing read from that memory is trusted: the
 * settings are a private copy, and tables are reached through the limits of session_counts. */
#ifndef FINEGRIND_RECORDER_SESSION_H
#define FINEGRIND_RECORDER_SESSION_H

#include "base/error.h"
#include "base/vector.h"
#include "protocol/layout.h"

#include <sys/types.h>

struct area {
    struct recording_area *head; /* NULL where no segment has this index */
    uint64_t taken_ir;           /* totals[0] + handlers_ir when counts were last taken */
    uint64_t taken_blocks;
    uint64_t totals_at_dump[EVENT_LIMIT]; /* or at the last zeroing */
};

struct session {
    struct recording_session *shared;
    int segment;
    struct recording_settings settings;
    VECTOR(struct area) areas;
    VECTOR(void *) area_segments;
};

/* Attaches a new segment, which lasts while any process has it attached. NULL on failure. */
void *session_create_segment(size_t bytes, int *segment, struct error *error);

/* The settings must be derived. The segment vanishes when the last process leaves it. */
bool session_create(struct session *session, const struct recording_settings *settings,
                    bool instrumenting, struct error *error);
bool session_attach(struct session *session, const struct recording_settings *settings, int segment,
                    struct error *error);
bool session_attach_areas(struct session *session, int segment, uint64_t first, uint64_t count,
                          struct error *error);
void session_detach(struct session *session);

/* Whether no other process has the session attached. */
bool session_is_abandoned(const struct session *session);

/* The entries in use, cut to the sizes of the tables and to the attached areas. */
struct recording_counts session_counts(const struct session *session);

/* NULL if there is none with this index. */
struct area *session_area(const struct session *session, uint64_t index);

static inline void *area_at(const struct area *area, uint64_t offset)
{
    return (char *)area->head + offset;
}

/* A flag in shared memory may hold any byte, which a bool may not. */
static inline bool shared_flag(const bool *flag)
{
    return *(const uint8_t *)flag != 0;
}

/* Holds recorder_alive until this thread ends. */
void session_claim(struct session *session);

bool session_try_lock(struct session *session);
void session_unlock(struct session *session);

/* Sleeps until the doorbell differs from `seen`, or the time is up. */
void session_wait(struct session *session, uint32_t seen, double seconds);
void session_ring(struct session *session);
void session_answer(struct session *session, uint32_t asked, int64_t reply);

enum {
    SESSION_PAGE_BYTES = 4096
};

/* Reading a shared page that was never written allocates it. Returns a byte for each page from the
 * aligned `start`, whose lowest bit is clear only if it is such a page. Released with free(). */
uint8_t *session_written_pages(const void *start, size_t bytes);

/* Maps a range that has been written in one go, which is cheaper than a fault for each page. */
void session_map_pages(const void *start, size_t bytes);

/* Takes the whole pages of a range out of this process's resident set; their contents stay. */
void session_unmap_pages(const void *start, size_t bytes);

#endif
