/* The stream of a collector's translations to the cache on disk, or back from it. A module lists
 * its state once, for both directions, so a count must come before what it counts. Needs the lock.
 */
#ifndef FINEGRIND_COLLECTOR_KEEPING_H
#define FINEGRIND_COLLECTOR_KEEPING_H

#include <stdbool.h>
#include <stddef.h>

enum keeping_start {
    KEEPING_OFF,   /* this run may not save either */
    KEEPING_ON,    /* whether or not there was something to restore */
    KEEPING_BROKEN /* a read has failed: the session is as before, but this process is not */
};

/* Calls `list` if there is something to restore. */
enum keeping_start keeping_restore(void (*list)(void));

/* As the process exits. NULL removes what was kept. The second step, which does nothing unless the
 * recorder has accepted, is for while that writes the profile. */
void keeping_offer(void (*list)(void));
void keeping_send(void);

/* For `list` to call. */
bool keeping_is_restoring(void);
void keeping_pass(void *state, size_t bytes);

#define KEEP(variable) keeping_pass(&(variable), sizeof(variable))
#define KEEP_ITEMS(items, count) keeping_pass((items), (count) * sizeof *(items))

#endif
