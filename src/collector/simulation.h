/* Runs a block's sites through the cache and branch models, and books the misses.
 *
 * While a block runs, the collector logs one *record* of 64-bit words: a head with the exit that
 * was taken and the node, then the values from which its sites' addresses follow. A site's address
 * is the word that it names plus its offset, where word 0 stands for the block's address.
 * A record of exit 0 is a change of the program's heap; see memory/data_map.h. */
#ifndef FINEGRIND_COLLECTOR_SIMULATION_H
#define FINEGRIND_COLLECTOR_SIMULATION_H

#include "collector/backlog.h"
#include "sim/branch.h"
#include "sim/hierarchy.h"

/* The outcome of a SITE_CONDITIONAL, in its `bytes`. Its offset gives the branch's address. */
enum site_outcome {
    TAKEN_IF_BRANCHED, /* if the site ends an EXIT_BRANCH */
    TAKEN_UNLESS_BRANCHED,
    TAKEN_NEVER,
};

/* An access whose address is below this was masked off. Its site precedes a _DISABLED one. */
enum {
    DISABLED_ADDRESS_LIMIT = 4096
};

enum {
    SIMULATION_USUAL_LINE_SHIFT = 6,  /* no access is longer than such a line */
    SIMULATION_LONGEST_LINE_SHIFT = 7 /* of first levels that replayed code serves */
};

/* AArch64 ignores the top byte of an address. */
enum {
    SIMULATION_ADDRESS_BITS = 56
};

static inline uint64_t simulation_untagged(uint64_t address)
{
    return address & ((1ULL << SIMULATION_ADDRESS_BITS) - 1);
}

struct simulator {
    struct hierarchy caches;
    struct backlog backlog;
    struct branch_predictor branches;
    _Alignas(64) uint64_t cache_memory[];
};

/* Also call this when the session's blocks are recycled. */
void simulation_init(void);
void simulation_add_exit(uint32_t exit);

/* Gives the track empty caches of its own, or the ones that serial threads share. */
void simulation_assign(struct track *track);
void simulation_empty_caches(struct track *track);

/* Books all that is held back, so that the recorder can take it. */
void simulation_settle(struct track *track);

/* With --cacheuse, also books the lines that are still resident. That is for the end of the caches
 * or of the sites, and never for a dump: the parts of a run would not add up to the whole. */
void simulation_charge_use(struct track *track);

/* Gives those lines other counters to be booked to, or none. */
void simulation_move_owners(struct track *track, hierarchy_owner_move *move, void *data);
void simulation_disown(struct track *track);

/* After a process was killed within simulation_follow: starts afresh with what it was changing. */
void simulation_recover(struct track *track);

/* Appends a site to the session's newest block. */
void simulation_add_site(struct recording_site site);

/* Appends the fetch of an instruction at this offset in the block, unless it is sure to hit. */
void simulation_add_fetch(uint8_t instruction, int32_t offset, uint8_t length);

/* The rest need no lock. */

static inline uint64_t simulation_record_head(uint32_t exit, const struct recording_node *node)
{
    return node_handle(node) << 32 | exit;
}

/* The number of a node, from the half of its handle that a head holds. */
static inline uint32_t simulation_node(const struct track *track, uint32_t logged)
{
    return (logged - NODE_HANDLE_BIAS - (uint32_t)(uint64_t)track->nodes) / NODE_UNIT_BYTES;
}

/* Simulates all the sites of a record. */
void simulation_run(struct track *track, const uint64_t *record);

/* Whether the models do more at a hit than note its time. They take each miss at once. */
bool simulation_follows_hits(void);

/* As backlog_access, for any model. */
void simulation_access(struct simulator *simulator, uint64_t address, uint64_t packed,
                       uint32_t node);

/* Whether the first levels, if there are any, have hints, several sets and one size of line. */
bool simulation_has_usual_caches(const struct hierarchy *caches);

/* Simulates the records in [log, end). The word at `end` must be writable or read as 0, and is left
 * as it was. */
void simulation_follow(struct track *track, uint64_t *log, uint64_t *end);

/* Whether a SITE_CONDITIONAL, by its index in the block, was taken on the way to this exit. */
bool simulation_outcome(const struct recording_exit *exit, uint32_t site);

#endif
