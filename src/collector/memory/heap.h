/* Follows the program's allocator, from the arguments and results of its calls.
 *
 * A block is live from the return that hands it out until the entry of the call that frees it, so
 * no other thread can have its address meanwhile. Only the outermost allocator on a path counts. A
 * thread may come to one entry twice, when a signal stops it there. Nothing here needs the lock
 * unless it says so. */
#ifndef FINEGRIND_COLLECTOR_MEMORY_HEAP_H
#define FINEGRIND_COLLECTOR_MEMORY_HEAP_H

#include "collector/memory/heap_log.h"
#include "collector/memory/origins.h"

/* These need the lock. The second is for a thread that ends of its own accord. */
void heap_start_thread(struct track *track);
void heap_end_thread(struct track *track);

struct heap_call {
    uint64_t arguments[ALLOCATOR_ARGUMENTS];
    uint64_t stack_pointer; /* as it will be after the return */
};

/* The track's node has just been entered, and is an allocator's. Returns false, having done
 * nothing, if heap_prepare_call must come first. Unless `slot` is 0, it readies that for the log.
 */
bool heap_enter(struct track *track, const struct heap_call *call, uint32_t slot);

/* The next entry of the track's node with this stack pointer may be one that was seen already. */
void heap_expect_repeat(struct track *track, uint64_t stack_pointer);

/* Needs the lock. From now on heap_return must be called whenever that address is reached. */
void heap_prepare_call(struct track *track, const struct heap_call *call, uint64_t return_address);

void heap_return(struct track *track, uint64_t address, uint64_t stack_pointer, uint64_t result);

/* Whether the log holds all that is needed of an allocator's calls. */
bool heap_suits_log(const struct recording_allocator *allocator);

void heap_follow_log(struct track *track);

/* Must come before any of the others, once the thread has run. */
static inline void heap_catch_up(struct track *track)
{
    if (heap_log.writer == track && track->heap_cursor != heap_log.records)
        heap_follow_log(track);
}

/* A pool tells of its blocks by client requests. Both need the lock; `arc` has the place. */
void heap_announce(struct track *track, uint32_t arc, uint64_t address, uint64_t bytes,
                   bool resizes);
void heap_withdraw(struct track *track, uint64_t address);

/* Ends the blocks that pools have there. */
void heap_note_unmapping(struct track *track, uint64_t start, uint64_t end);

/* Around a fork, with the lock. The first fills in the child's session. */
void heap_prepare_fork(struct recording_session *copy);
void heap_finish_fork(bool is_child);

#endif
