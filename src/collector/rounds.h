/* Simulates a long string move or fill from one record, with the counts that a record for each
 * round would give. The exit is an EXIT_ROUNDS, whose sites are those of the first round. Needs no
 * lock. */
#ifndef FINEGRIND_COLLECTOR_ROUNDS_H
#define FINEGRIND_COLLECTOR_ROUNDS_H

#include "collector/track.h"

/* The record's first words. Those of the sites follow. */
enum {
    ROUNDS_COUNT_WORD = 1,
    ROUNDS_END_WORD, /* the address that a further round would write to */
    ROUNDS_WORDS
};

/* Whether the run allows it: a round that stays in its lines must change nothing. */
bool rounds_can_be_skipped(void);

void rounds_run(struct track *track, const uint64_t *record);

#endif
