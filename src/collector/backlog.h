/* What replayed code (x86/replay.h) leaves for later: calls and returns, and all that follows a
 * miss of a first level. Taken in batches, these wait for the host's memory many at a time.
 *
 * Meanwhile the area's totals lack what the code has counted in its *meters*. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_BACKLOG_H
#define FINEGRIND_COLLECTOR_BACKLOG_H

#include "collector/tally_plan.h"

/* Running totals, several to a word, the first named lowest. */
enum meter {
    METER_IR_DR,
    METER_DW_BC,
    METER_MISSES, /* I1mr, D1mr, D1mw */
    METER_BCM_BI_BIM,
    METER_COUNT
};

enum {
    METER_SECOND_SHIFT = 24,
    METER_THIRD_SHIFT = 44,
    METER_MISS_BITS = 21,

    /* No meter overflows in a log of this many words, with this many sites for each. */
    BACKLOG_LOG_WORDS = 1 << 16,
    BACKLOG_SITES_FOR_WORD = 31,

    BACKLOG_CALLS = 256,
    BACKLOG_MISSES = 256,
};

struct backlog_call {
    uint64_t meters[METER_COUNT];
    struct call_plan plan;
};

struct backlog_miss {
    uint64_t address;
    uint32_t packed;
    uint32_t calls_before; /* in bytes */
};

struct backlog {
    struct track *track;
    uint64_t meters[METER_COUNT];
    struct backlog_call *calls_end; /* kept up to date whenever the code calls C */
    const struct backlog_call *calls_limit, *calls_done;
    uint32_t miss_count;
    struct backlog_call calls[BACKLOG_CALLS];
    struct backlog_miss misses[BACKLOG_MISSES];
};

struct simulator;

/* All that the two functions below need to know of a fetch, read or write. */
uint32_t backlog_pack(uint32_t site, bool collecting);

/* Takes one access through its first level, given the caches' clock, and returns the new clock. */
uint64_t backlog_access(struct simulator *simulator, uint64_t address, uint32_t packed,
                        uint64_t clock);

/* The same for a fetch whose last line is not in the index. If it straddles two, the first was the
 * latest to be fetched. */
uint64_t backlog_fetch(struct simulator *simulator, uint64_t address, uint32_t packed,
                       uint64_t clock);

void backlog_begin(struct track *track);

/* Does all that is left, and adds the meters to the totals. */
void backlog_finish(struct track *track);

#endif
