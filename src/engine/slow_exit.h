/* Does in C what generated code would have done when a thread left the cache: counts the exit,
 * applies the call rules, and sets the pc. */
#ifndef FINEGRIND_ENGINE_SLOW_EXIT_H
#define FINEGRIND_ENGINE_SLOW_EXIT_H

#include "engine/code_cache.h"
#include "engine/thread.h"

/* Counts the link's exit, and follows the block's load of the stack pointer if it has one. */
void slow_exit_count(struct thread *thread, const struct link *link, uint64_t target);

/* Afterwards the thread holds nothing of the cache. An instruction that was to be emulated is left
 * undone. Any holder of the lock may call this, for any thread that is outside. */
void slow_exit_complete(struct thread *thread);

/* The same code in another context, described to the session but not translated. */
uint32_t slow_exit_block_variant(uint32_t block, uint32_t context);

/* Call when the session's exits are recycled. */
void slow_exit_forget_exits(void);

#endif
