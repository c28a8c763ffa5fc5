/* Simulating a thread's log on a second core, for as long as one is spare.
 *
 * A *follower* is a process that shares the program's memory and nothing else. It is neither a
 * thread nor a child of the program, has no descriptor of its, and outlives it when it is killed,
 * to finish the queue. A track gets one once it has logged enough. The queue stays open while the
 * two are seen to keep more than one core busy; if not, the thread works alone for ever longer
 * spells. */
#ifndef FINEGRIND_ENGINE_FOLLOWER_H
#define FINEGRIND_ENGINE_FOLLOWER_H

#include "collector/track.h"

#include <stddef.h>

/* Of a thread. */
struct follower_schedule {
    uint64_t words; /* logged since the last review */
    /* In nanoseconds. */
    uint64_t rest_end, next_rest;
    uint64_t began, began_busy; /* of the clock, and of both processes */
};

/* Opens or closes the track's queue, after these words were added. Needs no lock. */
void follower_review(struct track *track, struct follower_schedule *schedule, size_t words);

/* Notes, for a new process to inherit, whether the program would adopt its follower. */
void follower_before_child(void);

/* Ends all followers before a system call that ends the memory's use, or that restricts the
 * program: a process in the same memory must not keep rights which the program has given up. */
void follower_before_syscall(long number, uint64_t first_argument);

#endif
