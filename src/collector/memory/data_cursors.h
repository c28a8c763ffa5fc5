/* Opens and closes a track's cursors (struct recording_cursor). One stays open until the data map
 * says that its extent is no longer true. Needs no lock. */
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
        uint16_t bucket;   /* 0 unless it is open */
        uint16_t patience; /* 0 until it is first moved */
    } notes[RECORDING_CURSOR_LIMIT];
};

/* Gives a cursor to the use of an access at `word` plus `least` to `most`, and opens it if it can.
 * That pays only if the code then stays there. Returns how many further words it should miss before
 * it is moved again: the more, the less its last moves have paid. */
uint32_t data_cursors_move(struct data_cursors *cursors, uint32_t index, uint32_t use,
                           uint64_t word, int64_t least, int64_t most);

void data_cursors_follow_changes(struct data_cursors *cursors);
void data_cursors_close_all(struct data_cursors *cursors);

#endif
