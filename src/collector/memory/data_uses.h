/* Books each access and miss to the datum that it went to, as the log is followed. The map
 * (data_map.h) must be as it was when the record was logged. Needs no lock.
 *
 * Replayed code counts by *group*: the sites of an exit that share a word of the log. Most stay
 * with one datum for long, so each has a cursor, which that code tests and counts itself. A word
 * that the cursor does not take is a *stray*. Strays wait in the backlog, and are looked up
 * together. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_DATA_USES_H
#define FINEGRIND_COLLECTOR_MEMORY_DATA_USES_H

#include "collector/memory/shared.h"
#include "collector/nodes.h"
#include "sim/hierarchy.h"

enum {
    DATA_STRAYS = 128
};

struct data_stray {
    uint64_t word;
    uint32_t group, node; /* as a record's head has it */
};

/* These need the lock. Call the first again when the session's blocks are recycled, and the second
 * in a forked child, whose session has no uses. */
void data_uses_init(void);
void data_uses_forget(void);

/* Before any of the log is followed, and again once the thread has run. */
void data_uses_begin(struct track *track);

/* After the map has changed since then. */
void data_uses_follow_changes(struct data_uses *uses);

void data_uses_add_access(struct data_uses *uses, uint32_t node, uint32_t exit, uint32_t site,
                          uint64_t address);

/* The same for so many accesses, each just above the last. */
void data_uses_add_run(struct data_uses *uses, uint32_t node, uint32_t exit, uint32_t site,
                       uint64_t address, uint64_t count);

/* For a miss of D1. Returns the counter for a miss of the last level, or NULL. */
uint64_t *data_uses_add_miss(struct data_uses *uses, uint32_t node, uint32_t site,
                             uint64_t address);

/* The same for a backlog's misses, of which those of I1 get NULL. */
void data_uses_add_misses(struct data_uses *uses, const struct hierarchy_miss *misses, size_t count,
                          uint64_t **last_misses);

/* Gives a cursor to each group of a record's reads and writes: those with one word, or one alone if
 * its address is fixed. `emit` gets each with the job. One thread at a time may call these two. */
struct replay_job;
typedef void data_group_emitter(const struct replay_job *job, uint8_t word, uint32_t group,
                                bool is_periodic);
void data_uses_add_groups(const uint64_t *record, data_group_emitter *emit,
                          const struct replay_job *job);
bool data_uses_have_room(uint32_t sites);

/* At most DATA_STRAYS. */
void data_uses_add_strays(struct data_uses *uses, const struct data_stray *strays, size_t count);

#endif
