/* What replay.c needs of each processor. One thread at a time calls these. */
#ifndef FINEGRIND_COLLECTOR_REPLAY_ARCH_H
#define FINEGRIND_COLLECTOR_REPLAY_ARCH_H

#include "collector/simulation.h"

/* Forgets all code. An exit's code goes on at the entry of the next record's exit. Returns the
 * *way out*, which is the entry of an exit without code. */
const uint8_t *replay_arch_start(const uint8_t *const *entries);

/* Returns the entry for this record's exit, ready for any thread to run; or NULL if it can have
 * none. The record, and the head that follows it, show what is likely. */
const uint8_t *replay_arch_compile(const struct simulator *simulator, const uint64_t *record);

#endif
