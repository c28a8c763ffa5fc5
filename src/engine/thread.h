/* All that the engine keeps for one thread of the program. GS points at it, and the thread's area
 * follows at CPU_AREA. Its stacks and its log lie just below. */
#ifndef FINEGRIND_ENGINE_THREAD_H
#define FINEGRIND_ENGINE_THREAD_H

#include "collector/track.h"
#include "engine/arch.h"
#include "engine/linux/memory_limits.h"
#include "engine/linux/signals.h"
#include "engine/turns.h"

/* Where a signal took the thread out of a block. */
struct interruption {
    uint32_t block; /* or 0 */
    uint8_t instructions;
    uint64_t rounds; /* of the next one, a `rep` */
};

struct thread {
    struct cpu cpu;
    struct track track;

    char *log, *log_end;
    char *record; /* what the unfinished block has logged, when the thread is outside */
    uint64_t blocks_at_dump, instructions_on_clock;

    /* Set by the signal handler, for the dispatcher. */
    struct interruption interruption;
    bool has_deep_frames, wants_dispatcher;

    struct signal_state signals;
    struct turn turn;
    const struct filter *filter; /* the newest seccomp filter */
    struct memory_limits *limits;
    struct memory_limits own_limits; /* of a vfork child */

    uint64_t clear_tid_address;
    uint64_t stack_low, stack_high; /* of the program's stack for this thread */
    struct thread *vfork_parent;
    void *exec_memory; /* what a vfork child left behind */
    size_t exec_bytes;

    struct thread *next; /* in the list of all, live or not */
};

_Static_assert(sizeof(struct thread) <= CPU_AREA, "the thread must end before its area");

extern struct thread *all_threads;

/* Returns a new or reused thread for this process, live but not started; or NULL. */
struct thread *thread_create(uint32_t pid);

/* On the thread itself, with GS set and all signals blocked: readies it to be dispatched. */
void thread_begin(struct thread *thread);

/* Ends a thread's counting, and makes it free for reuse. */
void thread_release(struct thread *thread);

/* In a forked child: forgets all others. */
void thread_drop_others(struct thread *thread);

static inline bool thread_is_live(const struct thread *thread)
{
    return thread->track.area->live;
}

/* Whether it is a process of its own that shares the program's memory, as after vfork. */
static inline bool thread_is_foreign(const struct thread *thread)
{
    return thread->track.area->pid != session->pid;
}

/* These three need no lock. The first brings the counts up to date from r10, and the second sets
 * r10 to go on. The third is for the handler of a full log, and returns the new cursor. */
void thread_save_tally(struct thread *thread);
void thread_load_tally(struct thread *thread);
uint64_t thread_drain_full_log(struct thread *thread, uint64_t cursor);

#endif
