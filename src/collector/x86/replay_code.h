/* What the files that emit replayed code share. One thread emits at a time. */
#ifndef FINEGRIND_COLLECTOR_X86_REPLAY_CODE_H
#define FINEGRIND_COLLECTOR_X86_REPLAY_CODE_H

#include "collector/probes.h"
#include "collector/x86/emit.h"

enum {
    NEAR_FETCHES = 8
};

/* The code's registers. rax, rdx and rsi are scratch, and in what it calls r9 and r10 too. */
enum {
    /* These survive a call of C. */
    LOG = RBP,
    ORIGIN = RBX, /* of the caches' pool; all of the simulator is reached from there */
    CLOCK = R12,
    MISSES_END = R13,
    MISPREDICTIONS = R14, /* how many the backlog has */
    ENTRIES = R15,
    /* These are pushed. */
    HINTS = RDI, /* of D1 */
    HINT_BITS = R8,
    HISTORY = RCX,
    CURSORS = R11, /* with --data */
};

struct replay_code {
    struct emitter hot, cold;
    /* Each takes the arguments of backlog_access in rax and rdx. The last does all in C. */
    const uint8_t *hint_handler, *cell_handlers[LEVEL_LL], *full_thunk;
    uint8_t line_shift, line_bytes; /* of the first levels */
    int32_t origin_offset;          /* in a simulator; all have one layout */
};

extern struct replay_code replay_code;

#define HOT (&replay_code.hot)

/* One exit's translation. */
struct replay_job {
    const struct simulator *simulator;
    const uint64_t *record;
    const struct recording_exit *exit;
    const struct recording_block *block;
    const struct recording_site *sites;
    struct probe_plan plan;
    const uint8_t *after_first_line; /* in its code, if that begins by looking the line up */

    struct cell_miss {
        uint64_t address;
        uint32_t site, cell;
        bool is_last_line;
        uint8_t *branch;
        const uint8_t *way_back;
    } fetches[NEAR_FETCHES]; /* whose slow paths are still to be emitted */
    unsigned fetch_count;
};

void replay_emit_hint_bits(void);

/* `make_room` calls backlog_book_misses. */
const uint8_t *replay_emit_miss_handler(const struct simulator *simulator, int level, bool has_cell,
                                        const uint8_t *make_room);

/* Sets rax, as a site with this word and offset would have it. */
void replay_emit_address(struct emitter *e, const struct replay_job *job, uint8_t word,
                         int64_t offset);

/* As cache_touch with a right hint, for so many bytes at rax; a straddle fails. Leaves the hint in
 * rdx, and the complement of the offset in rax. */
void replay_emit_probe(struct memory hints, int64_t bytes, const uint8_t *slow_path);

/* The second is for when simulation_follows_hits. */
void replay_emit_accesses(struct replay_job *job);
void replay_emit_uses(const struct replay_job *job);

/* Returns whether it has any. */
bool replay_emit_branches(const struct replay_job *job);

/* For --data: what slow paths call, and an exit's code. `make_room` calls backlog_find_data. */
void replay_emit_stray_handler(const uint8_t *make_room);
void replay_emit_data(const struct replay_job *job);

/* The first runs on unless the next record is of this exit. The second is for code that is whole.
 */
void replay_emit_link(const struct replay_job *job, uint32_t successor);
void replay_connect_links(const struct replay_job *job, const uint8_t *entry);
void replay_forget_links(void);

/* Large programs miss I1 all the time, so the slow paths of fetches follow the exit's code. */
void replay_emit_fetch_misses(struct replay_job *job);

static inline struct memory in_simulator(size_t offset)
{
    return memory_at(ORIGIN, (int32_t)offset - replay_code.origin_offset);
}

#define IN_SIMULATOR(field) in_simulator(offsetof(struct simulator, field))

static inline struct memory next_misprediction(void)
{
    _Static_assert(sizeof(struct bundle_event) == 1 << 3, "");
    return memory_indexed(ORIGIN, MISPREDICTIONS, 3,
                          IN_SIMULATOR(backlog.mispredictions).displacement);
}

/* A part of a simulator, with an index unless that is NO_REGISTER. */
static inline struct memory part_of(const struct simulator *simulator, const void *part, int index,
                                    int scale_shift)
{
    const char *origin = (const char *)simulator + replay_code.origin_offset;
    return memory_indexed(ORIGIN, index, scale_shift, (int32_t)((const char *)part - origin));
}

/* A field of the slot for the hint in rdx. */
#define IN_SLOT(field) memory_indexed(ORIGIN, RDX, 3, offsetof(struct cache_slot, field))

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
