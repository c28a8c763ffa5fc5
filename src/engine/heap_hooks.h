/* Shows the collector the program's allocations and mappings, under --heap and --data.
 *
 * The block at an allocator's entry, and each block that one has returned to, starts with a *hook*:
 * a repair link that is taken unless generated code can log the event (heap_log.h). The allocator
 * itself runs as it is. */
#ifndef FINEGRIND_ENGINE_HEAP_HOOKS_H
#define FINEGRIND_ENGINE_HEAP_HOOKS_H

#include "collector/memory/heap.h"
#include "engine/code_cache.h"
#include "engine/thread.h"

/* For a block that has no code yet. */
void heap_hooks_emit(uint32_t block);

/* Without the lock it may return false, and then has to be called again with it. */
bool heap_hooks_run(struct thread *thread, const struct link *hook, bool has_lock);

/* The thread will begin the block at its pc again, and may have run its hook already. */
void heap_hooks_expect_repeat(struct thread *thread);

/* Returns whether a client request was a pool's, and has been taken. */
bool heap_hooks_take_request(struct thread *thread, const struct link *link,
                             const uint64_t request[]);

/* A new mapping, with the arguments of mmap; and one that has moved, or with an end of 0 gone. */
void heap_hooks_note_mapping(uint64_t start, uint64_t end, int protection, int flags, int file);
void heap_hooks_note_move(uint64_t from, uint64_t from_end, uint64_t start, uint64_t end);

/* Gives some memory an enum recording_place, or one from data_places_at. */
void heap_hooks_note_place(uint64_t start, uint64_t end, uint32_t place);

#endif
