/* The recorder's view of the memory in layout.h. Nothing read from that memory is trusted: the
 * settings are a private copy, and tables are reached through the limits of session_counts. */
#ifndef FINEGRIND_RECORDER_SESSION_H
#define FINEGRIND_RECORDER_SESSION_H

#include "base/error.h"
#include "base/vector.h"
#include "protocol/segment.h"

#include <sys/types.h>

/* See paging.h. */
struct arena_pages {
    size_t supplied_bytes, huge_bytes;
    unsigned refusals;
};

/* An implied exit that has been taken from a node ahead of time; see balance.h. */
struct loose_end {
    uint32_t node; /* its number, or 0 */
    uint32_t exit; /* in the function's list */
};

struct area {
    struct recording_area *head;               /* NULL where no segment has this index */
    uint64_t taken_instructions, taken_blocks; /* in its life */
    uint64_t taken_since_dump[EVENT_LIMIT];
    struct arena_pages pages[2];
    struct loose_end loose_ends[2]; /* of each arena */
};

/* The kinds of site that count an event each time they run. */
enum {
    WORK_KINDS = 6
};

/* How much one count of an exit, or of a part of it, stands for. */
struct work {
    int16_t instructions;
    int16_t runs[WORK_KINDS];
};

/* A slot in a function's nodes. One count stands for the exit, and for the implied ones that it
 * adds to or takes from. */
struct slot_use {
    uint64_t exit : 22; /* in the function's list; 0 if the slot is no counter */
    uint64_t link : 18; /* of that exit's arc, or 0 */
    int64_t blocks : 8, instructions : 16;
};

/* As a recording_exit has them, but by their places in the function's list. */
struct listed_exit {
    uint32_t index; /* in the session */
    uint32_t follows, joins;
    /* Of itself, and of all that it follows. */
    int16_t instructions;
    int8_t blocks;
    bool is_implied;
};

struct function_layout {
    VECTOR(struct slot_use) slots;
    VECTOR(struct listed_exit) exits;    /* oldest first, after one that stands for none */
    VECTOR(struct work) work, exit_work; /* beside those two, if there are sites */
};

struct session {
    struct recording_session *shared;
    struct segment segment;
    struct recording_settings settings;
    VECTOR(struct area) areas;
    /* See slots.h. */
    VECTOR(struct function_layout) layouts; /* by function */
    VECTOR(uint32_t) places; /* by exit that has been read: in its function's list, or 0 */
    struct {
        size_t arcs, blocks, exits;
    } huge_bytes;
    struct recording_counts restored; /* see paging.h */
};

/* The settings must be derived, and signals blocked. The segment vanishes when the last process
 * leaves it. */
bool session_create(struct session *session, const struct recording_settings *settings, pid_t pid,
                    const char *collector_path, struct error *error);
bool session_attach(struct session *session, const struct recording_settings *settings, int segment,
                    struct error *error);
bool session_attach_areas(struct session *session, int id, uint64_t first, uint64_t count,
                          struct error *error);
void session_detach(struct session *session);

/* The collector is about to reuse them. */
void session_forget_exits(struct session *session);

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

/* For the pieces of kept code. The first returns false if the collector has gone. */
bool session_await_piece(const struct session *session);
void session_take_piece(const struct session *session);

/* Takes the whole pages of a range out of this process's resident set; their contents stay. */
void session_unmap_pages(const void *start, size_t bytes);

/* For a thread that is stopped or dead: waits while its follower works off what it had logged. */
void session_await_simulation(struct area *area);

#endif
