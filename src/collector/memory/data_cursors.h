/* Opens and closes a track's cursors (struct recording_cursor). One stays open until the data map
 * says that its extent is no longer true, and takes only words whose offsets its use has already.
 *
 * A *periodic* cursor has the next one to itself. It takes a word only if the distance from its
 * `first`, times that one's `factor`, is below that one's `limit`. The product wraps once in each
 * period of the offsets, which tests the remainder without a division. Needs no lock. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_DATA_CURSORS_H
#define FINEGRIND_COLLECTOR_MEMORY_DATA_CURSORS_H

#include "collector/memory/data_map.h"

enum {
    DATA_BUCKETS = 1 << 12
};

/* Zeroed, all are closed. */
struct data_cursors {
    struct recording_cursor *all; /* in the track's area */
    uint32_t changes_seen;
    uint32_t buckets[DATA_BUCKETS + 1]; /* lists of those that are closed together */
    struct cursor_notes {
        uint32_t next, previous;
        uint16_t bucket;        /* 0 unless it is open */
        uint16_t patience : 15; /* 0 until it is first moved */
        uint16_t is_periodic : 1;
    } notes[RECORDING_CURSOR_LIMIT];
};

/* Where the accesses of a cursor's code lie, from its word. A use has the offsets of `own`. */
struct cursor_reach {
    int32_t own, least, most;
    bool is_periodic;
};

/* Gives a cursor to the use of this word, and opens it if it can, for such offsets. That pays only
 * if the code then stays there. Returns how many further words it should miss before it is moved
 * again: the more, the less its last moves have paid. */
uint16_t data_cursors_move(struct data_cursors *cursors, uint32_t index, uint32_t use,
                           uint64_t word, struct cursor_reach reach,
                           const struct offset_set *offsets);

void data_cursors_follow_changes(struct data_cursors *cursors);
void data_cursors_close_all(struct data_cursors *cursors);

#endif
