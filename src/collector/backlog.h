/* What replayed code (x86/replay.h) leaves for later: all that follows a miss of a first level, and
 * the booking of mispredictions. Taken in batches, these wait for the host's memory many at a time.
 * Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_BACKLOG_H
#define FINEGRIND_COLLECTOR_BACKLOG_H

#include "collector/nodes.h"

enum {
    BACKLOG_MISSES = 256,
    BACKLOG_MISPREDICTIONS = 256,
    BACKLOG_RECORD_BRANCHES = 128, /* the most in one replayed record */
};

/* Nodes are as a record's head has them. */
struct backlog_miss {
    uint64_t address;
    uint32_t packed, node;
};

struct backlog_misprediction {
    uint32_t site, node;
};

struct backlog {
    struct track *track;
    uint64_t miss_bytes; /* in use */
    struct backlog_miss misses[BACKLOG_MISSES];
    struct backlog_misprediction *mispredictions_end; /* set as the code leaves */
    struct backlog_misprediction mispredictions[BACKLOG_MISPREDICTIONS + BACKLOG_RECORD_BRANCHES];
};

struct simulator;

/* All that is needed of a fetch, read or write. The low 7 bits are the offset of its last byte. */
uint32_t backlog_pack(uint32_t site);

/* These take the caches' clock, and return the new one. The first takes an access through its first
 * level, and the second is for when the misses are full. */
uint64_t backlog_access(struct simulator *simulator, uint64_t clock, uint32_t packed,
                        uint64_t address, uint32_t node);
uint64_t backlog_make_room(struct simulator *simulator, uint64_t clock);

/* Does all that is left. */
void backlog_finish(struct simulator *simulator);

#endif
