/* What the files that emit replayed code share. One thread emits at a time. */
#ifndef FINEGRIND_COLLECTOR_AARCH64_REPLAY_CODE_H
#define FINEGRIND_COLLECTOR_AARCH64_REPLAY_CODE_H

#include "collector/aarch64/emit.h"
#include "collector/probes.h"

/* The code's registers. */
enum {
    /* Scratch. In this order they are the arguments of backlog_access. */
    FIRST,
    ADDRESS,
    CONSTANT,
    LOGGED_NODE,
    SECOND,
    CURSORS, /* with --data */

    /* These survive a call of C. */
    RECORD = 19,
    CLOCK,
    SIMULATOR,
    ENTRIES,
    HINTS, /* of D1 */
    TAGS,  /* these two are the fields of the slot at the pool's origin */
    STAMPS,
    CELLS,
    HISTORY,
    MISPREDICTIONS_END,
};

struct replay_code {
    struct emitter hot, cold; /* within reach of each other's conditional branches */
    /* These take CONSTANT and ADDRESS to backlog_access and backlog_add_stray. */
    const uint8_t *access_thunk, *data_thunk;
};

extern struct replay_code replay_code;

#define HOT (&replay_code.hot)
#define COLD (&replay_code.cold)

/* One exit's translation. */
struct replay_job {
    const uint64_t *record;
    const struct recording_exit *exit;
    const struct recording_block *block;
    const struct recording_site *sites;
    struct probe_plan plan;
};

void replay_emit_accesses(struct replay_job *job);
void replay_emit_data(const struct replay_job *job);
/* Returns whether it has any. */
bool replay_emit_branches(const struct replay_job *job);

/* Sets ADDRESS, as a site with this word and offset would have it. */
void replay_emit_address(struct emitter *e, const struct replay_job *job, uint8_t word,
                         int64_t offset);

/* The store of a register to a field of the simulator. */
#define IN_SIMULATOR(number, field)                                                                \
    a64_store(A64_SIZE_64, number, SIMULATOR, offsetof(struct simulator, field))

static inline uint64_t fixed_address(const struct replay_job *job, int64_t offset)
{
    return job->block->address + (uint64_t)offset;
}

static inline uint32_t load_logged_node(void)
{
    return a64_load(A64_SIZE_32, LOGGED_NODE, RECORD, sizeof(uint32_t));
}

#endif
