/* What the files that emit replayed code share. One thread emits at a time. */
#ifndef FINEGRIND_COLLECTOR_X86_REPLAY_CODE_H
#define FINEGRIND_COLLECTOR_X86_REPLAY_CODE_H

#include "collector/simulation.h"
#include "collector/x86/emit.h"

enum {
    NEAR_FETCHES = 8,
    LINE_SHIFT = SIMULATION_USUAL_LINE_SHIFT,
    LINE_BYTES = 1 << LINE_SHIFT,
};

/* The code's registers. rax and rdx are scratch, and in what it calls r9 and r10 too. */
enum {
    /* These survive a call of C. */
    LOG = RBP,
    TAGS = RBX, /* of D1's index; all of the simulator is reached from there */
    CLOCK = R12,
    MISPREDICTIONS_END = R14,
    MISPREDICTIONS_LIMIT = R13,
    /* These are pushed. */
    STAMPS = RSI, /* of D1's index */
    ENTRIES = RDI,
    INDEX_BITS = R8,
    HISTORY = RCX,
    CURSORS = R11, /* the track's struct data_uses */
};

struct replay_code {
    struct emitter hot, cold;
    /* Each takes an address in rax and a packed access in edx. The last calls backlog_access. */
    const uint8_t *access_handler, *fetch_handler, *full_thunk;
    int32_t tags_offset; /* in a simulator; all have one layout */
};

extern struct replay_code replay_code;

#define HOT (&replay_code.hot)

/* One exit's translation. */
struct replay_job {
    const struct simulator *simulator;
    const struct recording_exit *exit;
    const struct recording_block *block;
    const struct recording_site *sites;

    uint64_t fetched_line;
    bool has_stamped_data;     /* with the clock as it stands */
    unsigned lines_since_tick; /* fetched with the clock as it stands; or UINT_MAX */
    struct {
        uint32_t site, branch_count;
        uint8_t *branches[2];
        const uint8_t *way_back;
    } fetches[NEAR_FETCHES]; /* whose slow paths are still to be emitted */
    unsigned fetch_count;
};

/* Sets ENTRIES and INDEX_BITS. */
void replay_emit_constants(void);

/* `make_room` calls backlog_make_room. */
const uint8_t *replay_emit_miss_handler(const struct simulator *simulator, int level,
                                        const uint8_t *make_room);

void replay_emit_accesses(struct replay_job *job);
/* Returns whether it has any. */
bool replay_emit_branches(const struct replay_job *job);

/* For --data: what the way in loads, what slow paths call, and an exit's code. */
void replay_emit_data_entry(void);
void replay_emit_data_thunk(void);
void replay_emit_data(const struct replay_job *job);

/* Large programs miss I1 all the time, so the slow paths of fetches follow the exit's code. */
void replay_emit_fetch_misses(struct replay_job *job, struct emitter *e);

static inline struct memory in_simulator(size_t offset)
{
    return memory_at(TAGS, (int32_t)offset - replay_code.tags_offset);
}

#define IN_SIMULATOR(field) in_simulator(offsetof(struct simulator, field))

static inline size_t offset_in(const struct simulator *simulator, const uint64_t *array,
                               uint32_t entry)
{
    return (size_t)((const char *)&array[entry] - (const char *)simulator);
}

/* A word of the current record. */
static inline struct memory logged(int word)
{
    return memory_at(LOG, 8 * word);
}

static inline struct memory logged_node(void)
{
    return memory_at(LOG, sizeof(uint32_t));
}

static inline uint64_t fixed_address(const struct replay_job *job, int64_t offset)
{
    return job->block->address + (uint64_t)offset;
}

#endif
