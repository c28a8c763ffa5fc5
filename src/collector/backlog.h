/* Gathers bundles (bundles.h) while a log is simulated. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_BACKLOG_H
#define FINEGRIND_COLLECTOR_BACKLOG_H

#include "collector/bundles.h"
#include "collector/memory/data_uses.h"

enum {
    BACKLOG_MISSES = BUNDLE_MISSES,
    BACKLOG_RECORD_BRANCHES = 128, /* the most in one replayed record */
    BACKLOG_MISPREDICTIONS = BUNDLE_EVENTS - BACKLOG_RECORD_BRANCHES,
};

struct backlog {
    struct track *track;
    struct recording_cursor *cursors; /* the track's, with --data */
    struct hierarchy_miss *misses_end;
    struct bundle_event *mispredictions_end;
    uint32_t misses_with_data; /* the first so many have their `last_misses` */
    struct hierarchy_miss misses[BACKLOG_MISSES];
    struct bundle_event mispredictions[BUNDLE_EVENTS];

    /* With --data. */
    struct data_stray *strays_end, strays[DATA_STRAYS];
    uint64_t *last_misses[BACKLOG_MISSES];
};

struct simulator;

/* Empties it, for some records of this track. */
void backlog_begin(struct backlog *backlog, struct track *track);

/* All that is needed of a fetch, read or write. The low 8 bits are the offset of its last byte. */
uint32_t backlog_pack(uint32_t site);

/* Takes an access through its first level. The upper half of `packed` is 0, or a cell to set for
 * the access's last line, unless it has this bit. */
#define BACKLOG_CELL_OF_FIRST_LINE (1ULL << 63)
void backlog_access(struct simulator *simulator, uint64_t address, uint64_t packed, uint32_t node);

void backlog_add_misprediction(struct simulator *simulator, uint32_t site, uint32_t node);

/* For a word that its group's cursor does not take. */
void backlog_add_stray(struct simulator *simulator, uint32_t group, uint64_t word, uint32_t node);

/* With --data, books the misses and strays so far to their data. That is due before the data
 * change, and when the strays are full. */
void backlog_find_data(struct simulator *simulator);

static inline bool backlog_has_mispredictions_due(const struct backlog *backlog)
{
    return backlog->mispredictions_end >= backlog->mispredictions + BACKLOG_MISPREDICTIONS;
}

/* Each hands on all of its kind. Misses are due when they are full. */
void backlog_book_misses(struct simulator *simulator);
void backlog_book_mispredictions(struct simulator *simulator);

#endif
