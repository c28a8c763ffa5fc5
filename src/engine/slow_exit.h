/* Does in C what generated code would have done when a thread left the cache: counts the exit,
 * applies the call rules, and sets the pc. */
#ifndef FINEGRIND_ENGINE_SLOW_EXIT_H
#define FINEGRIND_ENGINE_SLOW_EXIT_H

#include "engine/code_cache.h"
#include "engine/thread.h"

/* Counts the link's exit, as one that enters no function. */
void slow_exit_count(struct thread *thread, const struct link *link);

/* Counts all that has led to the link's block, so that the block itself may be counted later, in
 * another node, or never. */
void slow_exit_count_way_in(struct thread *thread, struct link *link);

/* For the signal handler, before a dump can see the count: the call that ends the block has been
 * counted, and its push has faulted. */
void slow_exit_take_call_back(struct thread *thread, uint32_t block, struct recording_node *caller);

/* Afterwards the thread holds nothing of the cache. An instruction that was to be emulated is left
 * undone. Any holder of the lock may call this, for any thread that is outside. */
void slow_exit_complete(struct thread *thread);

/* The same for an unexpected return. Returns whether that was only a jump within generated code. */
bool slow_exit_complete_return(struct thread *thread);

/* Mends what a repair link's checks have found, and returns whether they will now pass. Without the
 * lock it gives up on some, and may be called by a thread that is running. */
bool slow_exit_repair(struct thread *thread, struct link *link, bool has_lock);

/* Whether this indirect jump goes to another stack or ends calls, and so must not be linked. */
bool slow_exit_changes_frame(const struct thread *thread, const struct link *link);

/* As callstack_unwinds_to, for any link. Such a jump may be linked after all. */
uint32_t slow_exit_unwinds_to(const struct thread *thread, const struct link *link);

/* Call when the session's exits are recycled. */
void slow_exit_forget_exits(void);

/* See collector/keeping.h. */
void slow_exit_keep(void);

#endif
